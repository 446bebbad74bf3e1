#pragma once

#include "graph/functional.hpp"

/// The formulas of the losses, before any sum or mean. Outputs are fp32, with their classes along axis 1.
namespace trainer::nn::terms {

using graph::Value;

/// Class labels in the shape of an output.
struct OneHot {
  Value values;
  Value counts;  ///< 0 where the label is ignored, and else 1. Its axis 1 has one element.

  OneHot(Value labels, const Shape& output, int32_t ignore_index);
};

Value log_softmax(Value logits);
/// `values` has one for each class or label, or one for all.
Value along_classes(Value like, const std::vector<float>& values);

Value cross_entropy(Value logits, Value probabilities);
Value binary_cross_entropy(Value logits, Value targets, const std::vector<float>& positive_weights);
Value huber(Value outputs, Value targets, float delta);
/// A negative `alpha` leaves the classes unweighted.
Value sigmoid_focal(Value logits, Value targets, float alpha, float gamma);
Value softmax_focal(Value logits, Value one_hot, float alpha, float gamma);
/// One term for each sample and class.
Value dice(Value probabilities, Value targets);
Value kl_divergence(Value logits, Value target_logits, float temperature);

}  // namespace trainer::nn::terms
