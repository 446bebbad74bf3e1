#pragma once

#include <cstdint>
#include <limits>

#include "cpu/parallel.hpp"
#include "kernels/exponential.hpp"

namespace trainer::cpu {

/// The largest of the values. It passes over NaN.
inline float largest_of(const float* values, int64_t count) {
  float largest = std::numeric_limits<float>::lowest();
#pragma omp simd reduction(max : largest)
  for (int64_t i = 0; i < count; ++i) largest = values[i] > largest ? values[i] : largest;
  return largest;
}

/// Writes exp(x - largest) to y, and returns the sum of those.
inline float exponentiate(const float* x, int64_t count, float largest, float* y) {
  for_each_lane(count, [&](int64_t i) { y[i] = kernels::bounded_exp(x[i] - largest); });
  return sum_of_floats(count, [&](int64_t i) { return y[i]; });
}

}  // namespace trainer::cpu
