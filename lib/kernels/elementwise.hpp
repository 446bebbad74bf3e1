#pragma once

#include <cmath>

#include "kernels/portable.hpp"

/// Arithmetic on one element. As in PyTorch, NaN passes through, so that divergence shows.
namespace trainer::kernels {

PORTABLE inline float relu(float x) { return x < 0 ? 0 : x; }

PORTABLE inline float clamp_magnitude(float x, float limit) {
  const float capped = x > limit ? limit : x;
  return capped < -limit ? -limit : capped;
}

/// The same, but NaN for a value that is not finite, which clamping would hide.
PORTABLE inline float clamp_finite(float x, float limit) { return clamp_magnitude(x, limit) + x * 0; }

/// Centring first keeps the digits of a channel whose mean is far larger than its spread.
PORTABLE inline float normalize(float x, float mean, float scale, float bias) {
  return (x - mean) * scale + bias;
}

PORTABLE inline float inverse_deviation(float variance, float eps) { return 1 / std::sqrt(variance + eps); }

/// The gradient of x. `offset` and `slope` carry the paths through the mean and the variance.
PORTABLE inline float normalize_gradient(float dy, float x, float mean, float scale, float offset,
                                         float slope) {
  return scale * (dy - offset - (x - mean) * slope);
}

/// A value that never changes keeps its bits.
PORTABLE inline float move_towards(float average, float value, float intake) {
  return average + intake * (value - average);
}

}  // namespace trainer::kernels
