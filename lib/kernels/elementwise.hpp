#pragma once

/// Arithmetic on one element. As in PyTorch, NaN passes through, so that divergence shows.
namespace trainer::kernels {

inline float relu(float x) { return x < 0 ? 0 : x; }

inline float leaky_relu(float x, float slope) { return x < 0 ? x * slope : x; }

inline float clamp_magnitude(float x, float limit) {
  const float capped = x > limit ? limit : x;
  return capped < -limit ? -limit : capped;
}

/// Centring first keeps the digits of a channel whose mean is far larger than its spread.
inline float normalize(float x, float mean, float scale, float bias) { return (x - mean) * scale + bias; }

}  // namespace trainer::kernels
