#include "model/resnet.hpp"

#include "model/layers.hpp"

namespace trainer::model {
namespace {

constexpr int64_t stem_channels = 64;
constexpr int64_t bottleneck_expansion = 4;

graph::Window square(int64_t size, int64_t stride) {
  return {{size, size}, {stride, stride}, {size / 2, size / 2}};
}

Value conv(const Scope& s, Value x, int64_t channels, int64_t size, int64_t stride = 1) {
  return s.call(
      conv2d(
          {.out_channels = channels, .window = square(size, stride), .bias = false, .kaiming_normal = true}),
      {x});
}

Value norm(const Scope& s, Value x) { return s.call(batch_norm(), {x}); }

Value rectify(Value x) { return emit(graph::Activation{graph::Activation::Kind::relu}, {x}); }

Value shortcut(const Scope& s, Value x, int64_t channels, int64_t stride) {
  if (stride == 1 && x.type().channels() == channels) return x;
  return norm(s / "1", conv(s / "0", x, channels, 1, stride));
}

Value basic_block(const Scope& s, Value x, int64_t width, int64_t stride) {
  Value y = rectify(norm(s / "bn1", conv(s / "conv1", x, width, 3, stride)));
  y = norm(s / "bn2", conv(s / "conv2", y, width, 3));
  return rectify(y + shortcut(s / "downsample", x, width, stride));
}

Value bottleneck_block(const Scope& s, Value x, int64_t width, int64_t stride) {
  Value y = rectify(norm(s / "bn1", conv(s / "conv1", x, width, 1)));
  y = rectify(norm(s / "bn2", conv(s / "conv2", y, width, 3, stride)));
  y = norm(s / "bn3", conv(s / "conv3", y, width * bottleneck_expansion, 1));
  return rectify(y + shortcut(s / "downsample", x, width * bottleneck_expansion, stride));
}

Layer block(bool bottleneck, int64_t width, int64_t stride) {
  return {bottleneck ? "bottleneck" : "basic_block", [=](const Scope& s, const Values& in) {
            return (bottleneck ? bottleneck_block : basic_block)(s, in[0], width, stride);
          }};
}

Layer stage(const ResNetOptions& options, size_t index) {
  return {
      "sequential", [=](const Scope& s, const Values& in) {
        Value x = in[0];
        for (int i = 0; i < options.blocks[index]; ++i) {
          const int64_t stride = i == 0 && index > 0 ? 2 : 1;
          x = (s / std::to_string(i)).call(block(options.bottleneck, stem_channels << index, stride), {x});
        }
        return x;
      }};
}

}  // namespace

Layer resnet(std::string type, const ResNetOptions& options) {
  return {std::move(type), [options](const Scope& s, const Values& in) {
            graph::require(in.size() == 1, "takes one input, not {}", in.size());
            const bool small = options.cifar_stem;
            Value x = conv(s / "conv1", in[0], stem_channels, small ? 3 : 7, small ? 1 : 2);
            x = (s / "relu").call(relu(), {norm(s / "bn1", x)});
            if (!small) x = (s / "maxpool").call(max_pool2d(square(3, 2)), {x});
            for (size_t i = 0; i < options.blocks.size(); ++i)
              x = (s / fmt::format("layer{}", i + 1)).call(stage(options, i), {x});
            x = flatten().apply(s, {(s / "avgpool").call(global_avg_pool(), {x})});
            return options.num_classes == 0 ? x : (s / "fc").call(linear(options.num_classes), {x});
          }};
}

}  // namespace trainer::model
