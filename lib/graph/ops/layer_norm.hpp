#pragma once

#include "graph/ops/common.hpp"

namespace trainer::graph {

/// (x[, weight[, bias]]): normalises the last axis to a mean square of 1. The weight and bias are fp32
/// vectors along that axis. Layer, RMS and group norms are built on it.
struct LayerNorm {
  static constexpr std::string_view name = "layer_norm";
  static constexpr bool overwrites_input = true;
  float eps = 0;
  bool centers = true;  ///< Whether it first subtracts the mean, which RMS norm does not.

  static Types infer(const Types& in) { return {in[0]}; }
  Values decompose(const Values& in) const;
  void gradient(Backward& b) const;
};

/// (dy, x[, weight]): the gradient of x and, if there is a weight, those of weight and bias. It recomputes
/// the statistics, which costs less than storing them.
struct LayerNormGrad {
  static constexpr std::string_view name = "layer_norm_grad";
  static constexpr bool sums_over_inputs = true;
  static constexpr size_t required_outputs = 1;
  LayerNorm forward;

  static Types infer(const Types& in) { return in.size() > 2 ? Types{in[0], in[2], in[2]} : Types{in[0]}; }
  Values decompose(const Values& in) const;
};

}  // namespace trainer::graph
