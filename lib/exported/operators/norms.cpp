#include <limits>

#include "exported/operators.hpp"
#include "nn/functional.hpp"

namespace trainer::exported {
namespace {

const nn::Tensor& buffer_named(const Call& call, const std::string& name, const TensorType& type) {
  const auto found = call.frame.state.find(name);
  require(found != call.frame.state.end() && found->second->variable.type == type,
          "its running statistics are not the three buffers of an nn.BatchNorm");
  return *found->second;
}

/// The buffers of an nn.BatchNorm, which lie side by side under one prefix.
nn::RunningStatistics running_statistics(const Call& call, int64_t channels) {
  const std::string name = call.traced("running_mean")->origin().state;
  const nn::Tensor& mean = buffer_named(call, name, {{channels}});
  const nn::Tensor& spread = buffer_named(call, call.traced("running_var")->origin().state, {{channels}});
  const nn::Tensor& counter =
      buffer_named(call, name.substr(0, name.rfind('.') + 1) + "num_batches_tracked", {{}, DType::i64});
  const size_t dot = mean.name.rfind('.');
  return {dot == std::string::npos ? "" : mean.name.substr(0, dot),
          {mean.variable, spread.variable, counter.variable}};
}

Value aten_batch_norm(const Call& call) {
  const Value x = to_floating(call.self());
  require(rank_of(x) >= 2, "it needs channels");
  const int64_t channels = x.shape()[1];
  const auto vector = [&](std::string_view key, double fallback) {
    return call.has(key) ? reshape(cast(call.tensor(key), DType::f32), {channels})
                         : full(call.graph(), {channels}, fallback, DType::f32);
  };
  const Value weight = vector("weight", 1);
  const Value bias = vector("bias", 0);
  const nn::BatchNormOptions options{call.real("eps", 1e-5), call.real("momentum", 0.1),
                                     call.frame.training && call.flag("training")};
  if (!call.has("running_mean"))
    return nn::apply_batch_norm(call.frame.scope, options, x, weight, bias, std::nullopt);
  if (call.flag("training"))
    return nn::apply_batch_norm(call.frame.scope, options, x, weight, bias,
                                running_statistics(call, channels));
  // These statistics never change, so any tensors will do.
  const Value statistics =
      emit(graph::StoredStatistics{}, {detach(vector("running_mean", 0)), detach(vector("running_var", 1))});
  return emit(graph::BatchNorm{static_cast<float>(options.eps)}, {x, statistics, weight, bias});
}

/// `self` is normalised in the shape `rows`, and the weight and bias are applied in the shape `affine`.
Value normalize_rows(const Call& call, const graph::LayerNorm& op, const Shape& rows, const Shape& affine) {
  const auto parameter = [&](std::string_view key) {
    return call.has(key) ? std::optional(reshape(call.tensor(key), affine)) : std::nullopt;
  };
  return nn::apply_layer_norm(op, to_floating(call.self()), rows, parameter("weight"), parameter("bias"));
}

Operator norm_of_last_axes(bool centers, double default_eps) {
  return [=](const Call& call) {
    const Shape normalized = call.integers("normalized_shape");
    const size_t rank = rank_of(call.self());
    require(!normalized.empty() && normalized.size() <= rank, "its normalized_shape does not fit its input");
    return normalize_rows(call, {static_cast<float>(call.real("eps", default_eps)), centers},
                          flatten(call.self(), rank - normalized.size(), rank).shape(), normalized);
  };
}

/// An instance norm has a group for each channel.
Value aten_group_norm(const Call& call) {
  require(!call.has("running_mean"), "running statistics are not supported");
  const Shape& shape = call.self().shape();
  require(shape.size() >= 2, "it needs channels");
  const int64_t groups = call.integer("num_groups", shape[1]);
  require(groups > 0 && shape[1] % groups == 0, "its groups do not divide its channels");
  Shape affine(shape.size() - 1, 1);
  affine[0] = shape[1];
  const Shape rows{shape[0], groups, element_count(without_batch(shape)) / groups};
  return normalize_rows(call, {static_cast<float>(call.real("eps", 1e-5))}, rows, affine);
}

/// `g * v / |v|`, with a norm for each position of `dim`. A `dim` of -1 means one norm of everything.
Value aten_weight_norm(const Call& call) {
  const Value v = call.tensor("v");
  Axes axes = all_axes(rank_of(v));
  if (const int64_t dim = call.integer("dim", 0); dim != -1) std::erase(axes, axis_of(dim, rank_of(v)));
  return v *
         (call.tensor("g") * unary(Unary::rsqrt, axes.empty() ? v * v : reduce(Reduce::sum, v * v, axes)));
}

}  // namespace

OperatorRows norm_operators() {
  return {
      {"batch_norm", aten_batch_norm},
      {"layer_norm", norm_of_last_axes(true, 1e-5)},
      {"rms_norm", norm_of_last_axes(false, std::numeric_limits<float>::epsilon())},
      {"_weight_norm", aten_weight_norm},
      {"group_norm instance_norm", aten_group_norm},
  };
}

}  // namespace trainer::exported
