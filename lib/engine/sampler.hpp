#pragma once

#include <span>

#include "kernels/random.hpp"

namespace trainer::engine {

/// Chooses tokens as Transformers does: by temperature, then top-k, then top-p.
struct Sampler {
  double temperature = 0;  ///< 0 is greedy.
  int64_t top_k = 0;       ///< 0 keeps all.
  double top_p = 1;
  uint64_t seed = 0;

  /// `step` counts the tokens chosen so far.
  uint32_t choose(std::span<const float> logits, uint32_t step) const;
};

}  // namespace trainer::engine
