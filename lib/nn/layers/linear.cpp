#include <cmath>

#include "nn/layers/common.hpp"
#include "nn/lora.hpp"

namespace trainer::nn {
namespace {

/// torch.nn's default, for a weight whose first axis counts its outputs.
Initializer uniform_by_fan_in(const Shape& weight) {
  return {Initializer::Kind::uniform,
          1 / std::sqrt(static_cast<float>(element_count(without_batch(weight))))};
}

Initializer normal_by_fan_out(const Shape& weight) {
  const int64_t fan_out = element_count(weight) / weight[1];
  return {Initializer::Kind::normal, std::sqrt(2 / static_cast<float>(fan_out))};
}

std::optional<Value> bias_if(bool wanted, const Scope& scope, int64_t outputs, Initializer initializer) {
  return wanted ? std::optional(scope.parameter("bias", Role::bias, {{outputs}}, initializer)) : std::nullopt;
}

void require_groups_divide(const ConvOptions& options, int64_t channels) {
  require(channels % options.groups == 0 && options.out_channels % options.groups == 0,
          "groups ({}) must divide both the input's {} channels and out_channels ({})", options.groups,
          channels, options.out_channels);
}

/// `kernel` is the last part of the weight's shape: the window's two sizes, or its one.
Value convolve(const Scope& scope, Value x, const ConvOptions& options, const Shape& kernel) {
  graph::require_image(x.type());
  require_groups_divide(options, x.shape()[1]);
  const Shape filters{options.out_channels, x.shape()[1] / options.groups, options.window.size[0],
                      options.window.size[1]};
  const TensorType stored{with_batch(filters[0], with_batch(filters[1], kernel))};
  const Initializer uniform = uniform_by_fan_in(filters);
  const Value weight = scope.parameter("weight", Role::weight, stored.channels_last(),
                                       options.kaiming_normal ? normal_by_fan_out(filters) : uniform);
  const std::optional<Value> bias = bias_if(options.bias, scope, options.out_channels, uniform);
  return apply_conv(scope, {options.window, options.groups}, x, graph::reshape(weight, filters), bias);
}

}  // namespace

graph::Window centred_window(int64_t size, int64_t stride, int64_t dilation) {
  const int64_t padding = size / 2 * dilation;
  return {{size, size}, {stride, stride}, {padding, padding}, {dilation, dilation}};
}

Layer conv1d(const ConvOptions& options) {
  return one_float_input("conv1d", [options](const Scope& scope, Value x) {
    return on_signal(x, options.window,
                     [&](Value image) { return convolve(scope, image, options, {options.window.size[1]}); });
  });
}

Layer conv2d(const ConvOptions& options) {
  return one_float_input("conv2d", [options](const Scope& scope, Value x) {
    return convolve(scope, x, options, {options.window.size[0], options.window.size[1]});
  });
}

Layer conv_transpose2d(const ConvOptions& options, graph::Extent output_padding) {
  return one_float_input("conv_transpose2d", [=](const Scope& scope, Value x) {
    graph::require_image(x.type());
    require_groups_divide(options, x.shape()[1]);
    const graph::Window& window = options.window;
    const TensorType filters{
        {x.shape()[1], options.out_channels / options.groups, window.size[0], window.size[1]}};
    const Initializer uniform = uniform_by_fan_in(filters.shape);
    const Value weight = scope.parameter("weight", Role::weight, filters.channels_last(), uniform);
    const std::optional<Value> bias = bias_if(options.bias, scope, options.out_channels, uniform);
    return apply_conv_transpose(scope, {window, options.groups}, output_padding, x, weight, bias);
  });
}

Layer linear(int64_t out_features, bool bias) {
  return one_float_input("linear", [=](const Scope& scope, Value x) {
    const Shape& shape = x.shape();
    // On an image it would mix the columns of each row, which is nearly always a forgotten flatten.
    require(shape.size() != 4 && shape.size() > 1,
            "needs NxC features, but its input is {}; put a flatten layer before it", to_string(shape));
    const TensorType type{{out_features, shape.back()}};
    const Initializer uniform = uniform_by_fan_in(type.shape);
    const Value weight = scope.parameter("weight", Role::weight, type, uniform);
    return adapted_linear(scope, "", x, weight, bias_if(bias, scope, out_features, uniform));
  });
}

Layer embedding(int64_t num_embeddings, int64_t embedding_dim, int64_t padding_idx, float deviation) {
  return one_input("embedding", [=](const Scope& scope, Value ids) {
    const Value table = scope.parameter("weight", Role::weight, {{num_embeddings, embedding_dim}},
                                        {Initializer::Kind::normal, deviation, padding_idx});
    scope.trace().id_uses.push_back({ids, num_embeddings, scope.path()});
    return adapted_embedding(scope, {padding_idx}, table, ids);
  });
}

Layer parameter(const Shape& shape, Initializer initializer) {
  const auto apply = [=](const Scope& scope, const Values& /*inputs*/) {
    const int64_t batch = scope.trace().inputs.at(0).second.shape()[0];
    return expand(scope.parameter("weight", Role::weight, {shape}, initializer), with_batch(batch, shape));
  };
  return {.type = "parameter", .apply = apply, .needs_input = false};
}

}  // namespace trainer::nn
