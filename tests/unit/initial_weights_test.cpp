#include <cmath>
#include <numeric>

#include "kernels/random.hpp"
#include "models/architecture.hpp"
#include "support/folder.hpp"
#include "unit/block.hpp"

namespace trainer::test {
namespace {

Numbers initial(const std::string& model, const std::string& name, uint64_t seed = 0) {
  graph::Storage storage;
  nn::Tensors tensors(storage);
  graph::Graph graph;
  nn::Trace trace(graph, tensors, {});
  trace.inputs = {{"input", graph.load(storage.add(storage.add_buffer("input"), {{2, 4, 32, 32}}))}};
  models::Architecture(Block("model: " + model).keys().require("model"), nullptr).apply(trace);
  const auto tensor = std::find_if(tensors.all().begin(), tensors.all().end(),
                                   [&](const nn::Tensor& candidate) { return candidate.name == name; });
  REQUIRE(tensor != tensors.all().end());
  return numbers_of(tensor->initial_value(seed));
}

double spread(const Numbers& values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                   static_cast<double>(values.size()));
}

}  // namespace

TEST_CASE("the random words are those that Random123's Philox4x32 gives") {
  CHECK(kernels::random_block({0x0123456789ABCDEF, kernels::RandomUse::dropout, 2, 3, 4}, 5) ==
        std::array<uint32_t, 4>{0x89725532, 0xA2491C95, 0xEE170932, 0x7F801B74});
}

TEST_CASE("layers start uniform by fan-in as in torch.nn") {
  const std::string conv = "{type: conv2d, out_channels: 5000, kernel_size: 2}";
  for (const char* name : {"weight", "bias"}) {
    const Numbers values = initial(conv, name);
    const auto [low, high] = std::minmax_element(values.begin(), values.end());
    check_close({*low, *high, spread(values)}, {-0.25, 0.25, 0.25 / std::sqrt(3)}, 0.01);
  }
  CHECK(initial(conv, "bias", 1) != initial(conv, "bias", 2));
}

TEST_CASE("ResNets start normal by fan-out as in torchvision") {
  const std::string resnet = "{type: resnet18}";
  check_close({spread(initial(resnet, "layer2.0.conv1.weight"))}, {std::sqrt(2.0 / (128 * 9))}, 0.005);
  CHECK(initial(resnet, "bn1.weight") == Numbers(64, 1));
  CHECK(initial(resnet, "layer1.0.conv1.weight") != initial(resnet, "layer1.0.conv2.weight"));
}

}  // namespace trainer::test
