#pragma once

#include "graph/ops/common.hpp"
#include "kernels/activations.hpp"
#include "kernels/statistics.hpp"

/// Batch norm is split into several ops, which communicate through `statistics`. That is a 3xC tensor of each
/// channel's mean, its biased variance, and 1 / the number of values that they were computed from. The last
/// row is 0 for running statistics, so that one gradient formula serves both kinds.
namespace trainer::graph {

using kernels::Activation;

/// 3xC in f64: each channel's sum, sum of squares and count. Sync batch norm adds these over all ranks.
/// Any other takes the second output, which is their statistics.
struct Moments {
  static constexpr std::string_view name = "moments";
  static constexpr bool sums_over_inputs = true;
  static constexpr auto layouts = all_channels_last;
  static constexpr size_t required_outputs = 1;

  static Types infer(const Types& in) { return {{{3, in[0].shape[1]}, DType::f64}, {{3, in[0].shape[1]}}}; }
};

/// Statistics from moments; zeros if there were no values.
struct BatchStatistics {
  static constexpr std::string_view name = "batch_statistics";

  static Types infer(const Types& in) { return {{in[0].shape}}; }
};

/// Statistics from (running_mean, running_var).
struct StoredStatistics {
  static constexpr std::string_view name = "stored_statistics";

  static Types infer(const Types& in) { return {{{3, in[0].elements()}}}; }
};

/// (x, statistics, weight, bias[, residual]). Its gradient covers the path through the statistics too.
struct BatchNorm {
  static constexpr std::string_view name = "batch_norm";
  static constexpr auto layouts = all_channels_last;
  static constexpr bool overwrites_input = true;
  float eps = 0;
  bool pooled = false;                       ///< Sync batch norm: the statistics are over all ranks.
  Activation activation = Activation::none;  ///< After a residual it can only be a ReLU.

  static bool has_residual(size_t inputs) { return inputs == 5; }

  static Types infer(const Types& in) { return {in[0]}; }
  void gradient(Backward& b) const;
};

/// (dy, x, statistics, weight, bias): the gradients of weight and bias.
struct BatchNormParameterGrads {
  static constexpr std::string_view name = "batch_norm_parameter_grads";
  static constexpr bool sums_over_inputs = true;
  static constexpr auto layouts = all_channels_last;
  float eps = 0;
  Activation activation = Activation::none;

  static Types infer(const Types& in) { return {in[3], in[4]}; }
};

/// (dy, x, statistics, weight, bias, y[, more dy]), for a batch norm with a residual and a ReLU: the gradient
/// before the ReLU, and those of weight and bias. The two dy are added first.
struct BatchNormResidualGrads {
  static constexpr std::string_view name = "batch_norm_residual_grads";
  static constexpr bool sums_over_inputs = true;
  static constexpr auto layouts = all_channels_last;
  static constexpr bool overwrites_input = true;
  float eps = 0;

  static bool has_two_gradients(size_t inputs) { return inputs == 7; }

  static Types infer(const Types& in) { return {in[0], in[3], in[4]}; }
  Values decompose(const Values& in) const;
};

/// (dy, x, statistics, weight, bias, weight's gradient, bias's gradient): the gradient of x.
struct BatchNormGrad {
  static constexpr std::string_view name = "batch_norm_grad";
  static constexpr auto layouts = all_channels_last;
  static constexpr bool overwrites_input = true;
  float eps = 0;
  Activation activation = Activation::none;

  static Types infer(const Types& in) { return {in[0]}; }
};

/// (statistics, later, scale): the 2xC amount that one use of a layer contributes to its running mean and
/// variance at the end of an update, times `scale`. The contribution decays with each later use: `later` more
/// batches follow in the update, and each uses the layer `uses` times.
struct RunningStatsDelta {
  static constexpr std::string_view name = "running_stats_delta";
  double momentum = 0;
  int64_t uses = 1;
  int64_t later_uses = 0;  ///< How many more times this batch uses the layer.

  PORTABLE double weight(double later, double scale) const {
    return scale * momentum *
           kernels::kept_after(later * static_cast<double>(uses) + static_cast<double>(later_uses), momentum);
  }

  static Types infer(const Types& in) { return {{{2, in[0].shape[1]}}}; }
};

/// (running_mean, running_var, batches_tracked, summed deltas, batches, status): advances the first three by
/// `batches` batches, if the status accepts the update.
struct UpdateRunningStats {
  static constexpr std::string_view name = "update_running_stats";
  double momentum = 0;
  int64_t uses = 1;

  PORTABLE int64_t times_applied(float batches) const { return static_cast<int64_t>(batches) * uses; }

  static Types infer(const Types& /*in*/) { return {}; }
  static Writes writes(size_t /*input_count*/) { return {.inputs = {0, 1, 2}}; }
};

}  // namespace trainer::graph
