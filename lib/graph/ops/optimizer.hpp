#pragma once

#include <limits>

#include "graph/ops/common.hpp"
#include "kernels/optimizers.hpp"

namespace trainer::graph {

inline constexpr float no_limit = std::numeric_limits<float>::infinity();

/// The part of one parameter that this rank steps: its offsets in the flat buffers, in elements, and its
/// hyperparameters.
struct Segment {
  int64_t count = 0;
  int64_t weight_offset = 0;
  int64_t gradient_offset = 0;  ///< Also its offset in each buffer of optimizer state.
  int64_t counter_offset = 0;
  kernels::Hyperparameters settings;
  int64_t first_chunk = 0;  ///< Among the chunks of all parameters and ranks.
};

using kernels::GradientStatus;

inline TensorType gradient_status_type() { return {{sizeof(GradientStatus) / sizeof(float)}}; }

/// (gradients, unscale): for each chunk, the sum of its squares after clipping by value, in f64. The chunks
/// of other ranks get 0. A sum is not finite if any value is not, even one that clipping would hide.
struct SumSquares {
  static constexpr std::string_view name = "sum_squares";
  std::vector<Segment> segments;
  int64_t chunks = 0;
  float clip_value = no_limit;

  Types infer(const Types& /*in*/) const { return {{{chunks}, DType::f64}}; }
};

/// (sums of squares, loss, has_targets, unscale): a GradientStatus.
struct CheckGradients {
  static constexpr std::string_view name = "check_gradients";
  float clip_norm = no_limit;

  static Types infer(const Types& /*in*/) { return {gradient_status_type()}; }
};

/// (weights, gradients, counters, lr_factor, status, state...): clips and steps every segment in place, if
/// the status accepts the update. Counters are i64, lr_factor is f64, and state is in PyTorch's order.
struct OptimizerStep {
  static constexpr std::string_view name = "optimizer_step";
  static constexpr size_t first_state = 5;
  kernels::Optimizer kind{};
  std::vector<Segment> segments;
  float clip_value = no_limit;

  static Types infer(const Types& /*in*/) { return {}; }
  static Writes writes(size_t input_count) {
    Writes changed{.inputs = {0, 2}};
    for (size_t state = first_state; state < input_count; ++state) changed.inputs.push_back(state);
    return changed;
  }
};

/// (average, values, status, intake): average += intake * (values - average), if the status accepts the
/// update.
struct UpdateEma {
  static constexpr std::string_view name = "update_ema";

  static Types infer(const Types& /*in*/) { return {}; }
  static Writes writes(size_t /*input_count*/) { return {.inputs = {0}}; }
};

}  // namespace trainer::graph
