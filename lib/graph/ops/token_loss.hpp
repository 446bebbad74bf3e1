#pragma once

#include "graph/ops/common.hpp"

namespace trainer::graph {

/// (hidden, weight, targets): a language model's output layer and its cross entropy in one, so that only a
/// few rows of logits exist at a time. `hidden` is rows x D, `weight` is vocabulary x D, and the targets are
/// i32.
///
/// Its outputs are fp32: the sum of the losses, the `token_statistics`, and that sum's gradients with respect
/// to `hidden` and `weight`. Computing those at once saves making the logits a second time.
struct LinearCrossEntropy {
  static constexpr std::string_view name = "linear_cross_entropy";
  static constexpr bool sums_over_inputs = true;
  static constexpr size_t required_outputs = 2;
  float label_smoothing = 0;
  int32_t ignore_index = 0;
  bool tf32 = false;
  int64_t chunk_rows = 0;  ///< How many rows of logits exist at a time; 0 leaves that to the backend.

  static Types infer(const Types& in);
  Values decompose(const Values& in) const;
  static void gradient(Backward& b);
};

/// Two sums over the rows whose target counts: of the negative log likelihood, and of the right predictions.
Value token_statistics(Value logits, Value targets, int32_t ignore_index);

}  // namespace trainer::graph
