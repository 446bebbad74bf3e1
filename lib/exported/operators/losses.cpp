#include "exported/operators.hpp"

namespace trainer::exported {
namespace {

/// PyTorch's losses, unreduced. Reducing is left to us, since only the whole update knows how many samples it
/// has.
Operator unreduced(Value (*function)(const Call& call, Value output, Value target)) {
  return [function](const Call& call) {
    require(call.integer("reduction", 1) == 0,
            "it needs reduction=\"none\", and then a mean over each sample's own values");
    return function(call, cast(call.self(), DType::f32), call.tensor("target"));
  };
}

Value squared_error(const Call& /*call*/, Value output, Value target) {
  const Value error = output - target;
  return error * error;
}

/// Quadratic up to `delta`, and linear beyond it.
Value huber(Value error, double delta) {
  const Value size = unary(Unary::abs, error);
  const Value near = unary(Unary::clamp_max, size, static_cast<float>(delta));
  return near * (size - near * 0.5F);
}

Value smooth_l1(const Call& call, Value output, Value target) {
  const double beta = call.real("beta", 1);
  return beta == 0 ? unary(Unary::abs, output - target)
                   : huber(output - target, beta) * static_cast<float>(1 / beta);
}

Value binary_cross_entropy_with_logits(const Call& call, Value output, Value target) {
  const Value positive = call.has("pos_weight") ? target * call.tensor("pos_weight") : target;
  const Value of_positives = positive * unary(Unary::softplus, -output);
  const Value loss = of_positives + (-target + 1) * unary(Unary::softplus, output);
  return call.has("weight") ? loss * call.tensor("weight") : loss;
}

Value binary_cross_entropy(const Call& call, Value chance, Value target) {
  const Value of_positives = target * log_or(chance, -100);
  const Value loss = -(of_positives + (-target + 1) * log_or(-chance + 1, -100));
  return call.has("weight") ? loss * call.tensor("weight") : loss;
}

Value kl_divergence(const Call& call, Value log_q, Value target) {
  if (!call.flag("log_target")) return target * (log_or(target, 0) - log_q);
  const Value p = unary(Unary::exp, target);
  return p * (target - log_q);
}

/// The loss of log-probabilities against class labels or probabilities.
Value negative_log_likelihood(const Call& call, Value log_p, Value target) {
  const int64_t classes = log_p.shape()[axis_of(1, rank_of(log_p))];
  const bool has_labels = !is_floating(target.type().dtype);
  Value mass = has_labels ? move_axis(cast(one_hot(target, classes), DType::f32), rank_of(target),
                                      std::min<size_t>(1, rank_of(target)))
                          : target;
  if (const auto smoothing = static_cast<float>(call.real("label_smoothing", 0)); smoothing > 0)
    mass = mass * (1 - smoothing) + smoothing / static_cast<float>(classes);
  if (call.has("weight")) {
    Shape shape(rank_of(log_p) - 1, 1);
    shape[0] = classes;
    mass = mass * reshape(call.tensor("weight"), shape);
  }
  // Another class than the label may be masked with -inf.
  if (has_labels) log_p = binary(Binary::masked, log_p, mass);
  const Value loss = -squeeze(reduce(Reduce::sum, mass * log_p, {1}), {1});
  if (!has_labels) return loss;
  const Value is_ignored =
      binary(Binary::eq, target, full(call.graph(), {}, call.real("ignore_index", -100), DType::i64));
  return binary(Binary::masked, nan_unless(is_inside(target, classes), loss), logical_not(is_ignored));
}

Value cross_entropy(const Call& call, Value output, Value target) {
  return negative_log_likelihood(call, log_softmax(output, axis_of(1, rank_of(output))), target);
}

}  // namespace

OperatorRows loss_operators() {
  return {
      {"mse_loss", unreduced(squared_error)},
      {"l1_loss", unreduced([](const Call& /*call*/, Value output, Value target) {
         return unary(Unary::abs, output - target);
       })},
      {"huber_loss", unreduced([](const Call& call, Value output, Value target) {
         return huber(output - target, call.real("delta", 1));
       })},
      {"smooth_l1_loss", unreduced(smooth_l1)},
      {"binary_cross_entropy_with_logits", unreduced(binary_cross_entropy_with_logits)},
      {"binary_cross_entropy", unreduced(binary_cross_entropy)},
      {"kl_div", unreduced(kl_divergence)},
      {"cross_entropy_loss", unreduced(cross_entropy)},
      {"nll_loss_nd", unreduced(negative_log_likelihood)},
  };
}

}  // namespace trainer::exported
