#include "models/deeplab.hpp"

#include "nn/layers.hpp"

namespace trainer::models {
namespace {

constexpr int64_t head_width = 256;
constexpr int64_t detail_width = 48;

/// A convolution, a batch norm and a ReLU, numbered from `first` as in an nn.Sequential.
Value unit(const nn::Scope& s, Value x, int64_t channels, int64_t size, int64_t dilation = 1, int first = 0) {
  const std::array layers{
      nn::conv2d({.out_channels = channels, .window = nn::centred_window(size, 1, dilation), .bias = false}),
      nn::batch_norm(), nn::relu()};
  for (const nn::Layer& layer : layers) x = (s / std::to_string(first++)).call(layer, {x});
  return x;
}

Value enlarge(Value x, Value like) {
  return emit(graph::Upsample{graph::image_size(like.shape()), graph::Upsample::Mode::bilinear}, {x});
}

nn::Layer atrous_pyramid(int64_t output_stride, double p) {
  return {"aspp", [=](const nn::Scope& s, const Values& in) {
            const int64_t first_rate = 96 / output_stride;
            const nn::Scope convs = s / "convs";
            Values branches{unit(convs / "0", in[0], head_width, 1)};
            for (int i = 1; i <= 3; ++i)
              branches.push_back(unit(convs / std::to_string(i), in[0], head_width, 3, i * first_rate));
            const Value mean = (convs / "4" / "0").call(nn::global_avg_pool(), in);
            branches.push_back(enlarge(unit(convs / "4", mean, head_width, 1, 1, 1), in[0]));
            const Value projected = unit(s / "project", nn::concat().apply(s, branches), head_width, 1);
            return (s / "project" / "3").call(nn::dropout(p), {projected});
          }};
}

nn::Layer decoder() {
  return {"sequential", [](const nn::Scope& s, const Values& in) {
            return unit(s, unit(s, in[0], head_width, 3), head_width, 3, 1, 3);
          }};
}

}  // namespace

nn::Layer deeplabv3plus(const DeepLabOptions& options) {
  return {
      "deeplabv3plus", [options](const nn::Scope& s, const Values& in) {
        const nn::Scope backbone = s / "backbone";
        if (options.backbone_weights) backbone.start_from(*options.backbone_weights);
        const Value features = backbone.call(resnet_features(options.backbone_type, options.backbone), in);
        const Value context =
            (s / "aspp").call(atrous_pyramid(options.backbone.output_stride, options.dropout), {features});
        const Value detail =
            unit(s / "reduce", s.trace().find_call(backbone.path(), "layer1")->output, detail_width, 1);
        const Value joined = nn::concat().apply(s, {enlarge(context, detail), detail});
        const Value decoded = (s / "decoder").call(decoder(), {joined});
        return enlarge((s / "classifier").call(nn::conv2d({.out_channels = options.num_classes}), {decoded}),
                       in[0]);
      }};
}

}  // namespace trainer::models
