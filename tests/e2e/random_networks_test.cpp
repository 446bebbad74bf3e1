#include <fmt/format.h>

#include <random>

#include "harness/project.hpp"

namespace trainer::test {
namespace {

/// Draws a network of branches, joins and strided layers over images of any size.
class Designer {
 public:
  explicit Designer(unsigned seed) : random_(seed) {}

  std::string config() {
    const std::string shape = fmt::format("[{}]", join({pick({"1", "3", "5"}), side(), side()}));
    Strings layers{conv(channels_, "1")};
    for (size_t count = 2 + random_() % 4; count > 0; --count) layers.push_back(block());
    layers.push_back(pick({"{type: global_avg_pool}", "{type: tanh}"}));
    return fmt::format(R"(model: {{layers: [{0}, {{type: flatten}}, {{type: linear, out_features: 4}}]}}
data:
  train: &data {{type: synthetic, shape: {1}, size: 28, classes: 4}}
  val: *data
optimizer: {{type: sgd, lr: 0.01, weight_decay: 1}}
train: {{epochs: 1, batch_size: 8, global_batch_size: 16}}
log: {{every_steps: 1}}
)",
                       join(layers), shape);
  }

 private:
  std::string pick(const Strings& choices) { return choices[random_() % choices.size()]; }
  std::string side() { return pick({"1", "2", "5", "8", "13"}); }

  std::string activation() {
    return fmt::format("{{type: {}}}",
                       pick({"relu", "relu", "relu", "leaky_relu", "gelu", "silu", "sigmoid"}));
  }

  std::string conv(const std::string& channels, const std::string& stride, const std::string& groups = "1") {
    const size_t half = random_() % 3;
    return fmt::format(
        "{{type: conv2d, out_channels: {}, kernel_size: {}, padding: {}, stride: {}, groups: {}, bias: "
        "false}}",
        channels, 2 * half + 1, half, stride, groups);
  }

  std::string block() {
    const std::string norm = "{type: batch_norm, name: norm, eps: 0.01}";
    const std::string same = conv(channels_, "1", pick({"1", channels_}));
    Strings layers;
    switch (random_() % 7) {
      case 0: layers = {same, norm, "{type: add, inputs: [input, norm]}", activation()}; break;
      case 1: layers = {same, norm, "{type: relu, name: on}", "{type: mul, inputs: [norm, on]}"}; break;
      case 2: layers = {same, norm, "{type: concat, inputs: [norm, input]}", conv(channels_, "1")}; break;
      case 3:
        layers = {"{type: global_avg_pool, name: mean}", "{type: add, inputs: [mean, input]}", activation()};
        break;
      case 4: layers = {norm, "{type: dropout, p: 0.2}", "{shares: norm}", activation()}; break;
      case 5:
        layers = {
            norm, activation(),
            fmt::format("{{type: {}_pool2d, kernel_size: 3, stride: 2, padding: 1}}", pick({"max", "avg"}))};
        break;
      default:
        channels_ = pick({"2", "7", "16", "35"});
        layers = {conv(channels_, pick({"1", "2"})), norm, activation()};
    }
    return fmt::format("{{layers: [{}]}}", join(layers));
  }

  std::mt19937 random_;
  std::string channels_ = "6";
};

}  // namespace

TEST_CASE("random networks train alike with optimize on and off") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    const std::string config = Designer(seed).config();
    INFO("seed ", seed, ": ", config);
    Project project(config);
    check_equal(project.train(), project.train({"train.optimize=false"}));
  }
}

}  // namespace trainer::test
