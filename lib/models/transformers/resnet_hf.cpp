#include "models/transformers/family.hpp"

namespace trainer::models {
namespace {

/// torchvision's ResNet under other names, with any depths and widths.
struct TransformersResNet {
  int64_t channels = 0;
  int64_t stem_width = 0;
  std::vector<int64_t> widths;
  std::vector<int64_t> depths;
  bool is_bottleneck = false;
  graph::Unary activation;
  bool halves_in_first_stage = false;
  bool halves_in_first_convolution = false;

  static Value normalized(const nn::Scope& s, Value x, int64_t width, int64_t size, int64_t stride = 1) {
    const nn::ConvOptions options{width, nn::centred_window(size, stride), 1, false, true};
    return (s / "normalization").call(nn::batch_norm(), {(s / "convolution").call(nn::conv2d(options), {x})});
  }

  Value activated(Value x) const { return emit(activation, {x}); }
  /// Within a block, Transformers ignores `hidden_act`.
  static Value rectified(Value x) { return unary(graph::Unary::Kind::relu, x); }

  Value block(const nn::Scope& s, Value x, int64_t width, int64_t stride) const {
    const bool changes_shape = stride != 1 || x.shape()[1] != width;
    const Value shortcut = changes_shape ? normalized(s / "shortcut", x, width, 1, stride) : x;
    if (!is_bottleneck) {
      x = rectified(normalized(s / "layer.0", x, width, 3, stride));
      return activated(normalized(s / "layer.1", x, width, 3) + shortcut);
    }
    graph::require(width >= 4, "a bottleneck needs 4 or more channels");
    x = rectified(normalized(s / "layer.0", x, width / 4, 1, halves_in_first_convolution ? stride : 1));
    x = rectified(normalized(s / "layer.1", x, width / 4, 3, halves_in_first_convolution ? 1 : stride));
    return activated(normalized(s / "layer.2", x, width, 1) + shortcut);
  }

  Value operator()(const nn::Scope& scope, const Values& inputs, const Head& head) const {
    Value x = nn::only_input(inputs);
    graph::require_image(x.type());
    graph::require(x.shape()[1] == channels, "it takes {} channels, but gets {}", channels, x.shape()[1]);
    graph::require(widths.size() == depths.size(), "depths and hidden_sizes must be equally long");
    x = activated(normalized(scope / "resnet.embedder.embedder", x, stem_width, 7, 2));
    x = (scope / "resnet.embedder.pooler").call(nn::max_pool2d(nn::centred_window(3, 2)), {x});
    for (size_t stage = 0; stage < depths.size(); ++stage) {
      const std::string name = fmt::format("resnet.encoder.stages.{}", stage);
      for (int64_t i = 0; i < depths[stage]; ++i) {
        const int64_t stride = i == 0 && (stage > 0 || halves_in_first_stage) ? 2 : 1;
        x = block(scope / fmt::format("{}.layers.{}", name, i), x, widths[stage], stride);
      }
      scope.record(name, "stage", x);
    }
    x = nn::flatten().apply(scope, {(scope / "resnet.pooler").call(nn::global_avg_pool(), {x})});
    return head.num_classes == 0 ? x : (scope / "classifier.1").call(nn::linear(*head.num_classes), {x});
  }
};

std::vector<int64_t> parse_per_stage(const config::Value& value, int64_t max) {
  std::vector<int64_t> numbers;
  for (const config::Value& item : value.items()) numbers.push_back(item.integer(1, max));
  return numbers;
}

Network parse_transformers_resnet(const config::Section& keys,
                                  const DefaultVocabulary& /*default_vocabulary*/) {
  return {TransformersResNet{
      keys.get("num_channels").integer(1), keys.get("embedding_size").integer(1),
      parse_per_stage(keys.get("hidden_sizes"), config::Value::default_max),
      parse_per_stage(keys.get("depths"), max_blocks), keys.get("layer_type").word() == "bottleneck",
      parse_hidden_activation(keys.get("hidden_act")), keys.get("downsample_in_first_stage").boolean(),
      keys.get("downsample_in_bottleneck").boolean()}};
}

}  // namespace

Family resnet_family() {
  return {.model_type = "resnet",
          .kind = Family::Kind::vision,
          .class_prefix = "ResNet",
          .base_model = "resnet",
          .head_modules = {"classifier"},
          .lora_targets = "all-linear",
          .parse = parse_transformers_resnet};
}

}  // namespace trainer::models
