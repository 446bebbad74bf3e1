#include "nn/layers/common.hpp"

namespace trainer::nn {
namespace {

constexpr Initializer ones{.scale = 1};

void require_channels(Value x) {
  require(x.type().rank() >= 2, "needs an axis beside the batch, but its input is {}", to_string(x.shape()));
}

/// With a weight and a bias along `axis`.
Value normalize(const Scope& scope, const graph::LayerNorm& op, Value x, const Shape& rows, size_t axis,
                Affine affine) {
  Shape along_axis(x.type().rank(), 1);
  along_axis[axis] = x.shape()[axis];
  const auto parameter = [&](const char* name, Role role, Initializer initializer) {
    return graph::reshape(scope.parameter(name, role, {{along_axis[axis]}}, initializer), along_axis);
  };
  std::optional<Value> weight;
  std::optional<Value> bias;
  if (affine != Affine::none) weight = parameter("weight", Role::norm_weight, ones);
  if (affine != Affine::none && affine != Affine::weight) bias = parameter("bias", Role::norm_bias, {});
  return apply_layer_norm(op, x, rows, weight, bias);
}

Layer norm_of_last_axis(std::string type, graph::LayerNorm op, Affine affine) {
  return one_float_input(std::move(type), [=](const Scope& scope, Value x) {
    require_channels(x);
    return normalize(scope, op, x, x.shape(), x.type().rank() - 1, affine);
  });
}

}  // namespace

Layer batch_norm(double eps, double momentum) {
  return one_float_input("batch_norm", [=](const Scope& scope, Value x) {
    require_channels(x);
    const TensorType channels{{x.shape()[1]}};
    const Value weight = scope.parameter("weight", Role::norm_weight, channels, ones);
    const Value bias = scope.parameter("bias", Role::norm_bias, channels, {});
    const std::vector running{
        scope.declare("running_mean", Role::statistic, channels, {}).variable,
        scope.declare("running_var", Role::statistic, channels, ones).variable,
        scope.declare("num_batches_tracked", Role::statistic, {{}, DType::i64}, {}).variable};
    return apply_batch_norm(scope, {eps, momentum, scope.is_training()}, x, weight, bias,
                            RunningStatistics{scope.tensor_prefix(), running});
  });
}

Layer layer_norm(double eps, Affine affine) {
  return norm_of_last_axis("layer_norm", {static_cast<float>(eps), true}, affine);
}

Layer rms_norm(double eps, Affine affine) {
  return norm_of_last_axis("rms_norm", {static_cast<float>(eps), false}, affine);
}

Layer group_norm(int64_t groups, double eps, Affine affine) {
  return one_float_input("group_norm", [=](const Scope& scope, Value x) {
    require_channels(x);
    const Shape& shape = x.shape();
    require(shape[1] % groups == 0, "num_groups ({}) must divide the input's {} channels", groups, shape[1]);
    const Shape rows{shape[0], groups, element_count(without_batch(shape)) / groups};
    return normalize(scope, {static_cast<float>(eps)}, x, rows, 1, affine);
  });
}

Layer softmax(std::optional<int64_t> dim) {
  return one_float_input("softmax", [dim](const Scope& /*scope*/, Value x) {
    return graph::softmax(x, sample_axis(x, dim.value_or(x.type().rank() >= 4 ? 1 : -1)));
  });
}

}  // namespace trainer::nn
