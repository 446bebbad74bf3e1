#include "nn/loss_terms.hpp"

namespace trainer::nn::terms {
namespace {

using Function = graph::Unary::Kind;
using Comparison = graph::Binary::Kind;

Value is_equal(Value a, Value b) { return cast(binary(Comparison::eq, a, b), DType::f32); }
Value one_minus(Value x) { return -x + 1; }

/// The factor that spares easy samples. The floor keeps the slope finite where gamma is below 1.
Value focus(Value error, float gamma) {
  return unary(Function::pow, unary(Function::clamp_min, error, 1e-20F), gamma);
}

}  // namespace

OneHot::OneHot(Value labels, const Shape& output, int32_t ignore_index) {
  Shape positions = output;
  positions[1] = 1;
  labels = reshape(cast(labels, DType::i64), positions);
  counts = one_minus(is_equal(labels, full(labels.graph(), {1}, ignore_index, DType::i64)));
  values = is_equal(labels, arange(labels.graph(), output[1], 1, output.size())) * counts;
}

// The largest logit comes off first, because adding the log of the sum to it would round that away.
Value log_softmax(Value logits) {
  const Value shifted = logits - detach(reduce(graph::Reduce::Kind::amax, logits, {1}));
  return shifted - unary(Function::log, reduce(graph::Reduce::Kind::sum, unary(Function::exp, shifted), {1}));
}

Value along_classes(Value like, const std::vector<float>& values) {
  Shape shape(like.type().rank(), 1);
  if (values.size() > 1) shape.at(1) = std::ssize(values);
  return constant(like.graph(), shape, {values.begin(), values.end()}, DType::f32);
}

Value cross_entropy(Value logits, Value probabilities) { return -(probabilities * log_softmax(logits)); }

Value binary_cross_entropy(Value logits, Value targets, const std::vector<float>& positive_weights) {
  const Value positives =
      positive_weights.empty() ? targets : targets * along_classes(logits, positive_weights);
  return positives * unary(Function::softplus, -logits) +
         one_minus(targets) * unary(Function::softplus, logits);
}

Value huber(Value outputs, Value targets, float delta) {
  const Value distance = unary(Function::abs, outputs - targets);
  const Value near = unary(Function::clamp_max, distance, delta);
  return near * (distance - near * 0.5F);
}

Value sigmoid_focal(Value logits, Value targets, float alpha, float gamma) {
  const Value error =
      targets * unary(Function::sigmoid, -logits) + one_minus(targets) * unary(Function::sigmoid, logits);
  const Value loss = binary_cross_entropy(logits, targets, {}) * focus(error, gamma);
  return alpha < 0 ? loss : loss * (targets * (2 * alpha - 1) + (1 - alpha));
}

Value softmax_focal(Value logits, Value one_hot, float alpha, float gamma) {
  const Value log_probabilities = log_softmax(logits);
  const Value loss =
      -(one_hot * log_probabilities) * focus(-unary(Function::expm1, log_probabilities), gamma);
  if (alpha < 0) return loss;
  std::vector<float> weights(logits.shape()[1], alpha);
  weights[0] = 1 - alpha;
  return loss * along_classes(logits, weights);
}

Value dice(Value probabilities, Value targets) {
  Axes pixels = all_axes(targets.type().rank());
  std::erase_if(pixels, [](size_t axis) { return axis < 2; });
  const auto total = [&](Value x) {
    return pixels.empty() ? x : reduce(graph::Reduce::Kind::sum, x, pixels);
  };
  return one_minus((total(probabilities * targets) * 2 + 1) / (total(probabilities) + total(targets) + 1));
}

Value kl_divergence(Value logits, Value target_logits, float temperature) {
  const Value log_targets = log_softmax(target_logits * (1 / temperature));
  const Value targets = unary(Function::exp, log_targets);
  // A target of 0 adds nothing, although its logarithm is infinite.
  const Value own = binary(Comparison::masked, targets * log_targets, targets);
  return (own - targets * log_softmax(logits * (1 / temperature))) * (temperature * temperature);
}

}  // namespace trainer::nn::terms
