#pragma once

#include <cmath>
#include <numbers>
#include <type_traits>

#include "kernels/exponential.hpp"

/// Arithmetic on one element. As in PyTorch, NaN propagates, so that divergence is not hidden.
namespace trainer::kernels {

PORTABLE inline float relu(float x) { return x < 0 ? 0 : x; }

PORTABLE inline float clamp(float x, float low, float high) {
  const float capped = x > high ? high : x;
  return capped < low ? low : capped;
}

PORTABLE inline float clamp_magnitude(float x, float limit) { return clamp(x, -limit, limit); }

/// The same, but NaN for a value that is not finite, which clamping would hide.
PORTABLE inline float clamp_finite(float x, float limit) { return clamp_magnitude(x, limit) + x * 0; }

template <class T>
PORTABLE bool is_nan(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(x);
  } else {
    return false;
  }
}

/// Python's `//`. Where a division of integers would trap, it gives 0.
template <class T>
PORTABLE T floor_quotient(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::floor(a / b);
  } else {
    const int64_t dividend = a;
    const int64_t divisor = b;
    if (divisor == 0 || (divisor == -1 && dividend == INT64_MIN)) return 0;
    const bool was_rounded_up = dividend % divisor != 0 && (dividend < 0) != (divisor < 0);
    return static_cast<T>(dividend / divisor - (was_rounded_up ? 1 : 0));
  }
}

PORTABLE inline float sigmoid(float x) {
  const float power = bounded_exp(-std::abs(x));
  return (x < 0 ? power : 1) / (1 + power);
}

/// The standard normal distribution, which GELU is made of.
PORTABLE inline float normal_cdf(float x) {
  const float tail = upper_tail(std::abs(x));
  return x < 0 ? tail : 1 - tail;
}

PORTABLE inline float normal_pdf(float x) {
  const float size = std::abs(x);  // As in normal_cdf, so that GELU's derivative computes one exp for both.
  return bounded_exp(size * size * -0.5F) *
         (std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>);
}

/// The tanh approximation of normal_cdf. It is written as a sigmoid, which stays accurate in the lower tail.
inline constexpr float tanh_cdf_slope = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
inline constexpr float tanh_cdf_cubic = 0.044715F;

PORTABLE inline float tanh_cdf(float x) { return sigmoid(tanh_cdf_slope * (x + tanh_cdf_cubic * x * x * x)); }

PORTABLE inline float tanh_pdf(float x) {
  return tanh_cdf(x) * (1 - tanh_cdf(x)) * tanh_cdf_slope * (1 + 3 * tanh_cdf_cubic * x * x);
}

/// Subtracting the mean first avoids cancellation in a channel whose mean is far larger than its spread.
PORTABLE inline float normalize(float x, float mean, float scale, float bias) {
  return (x - mean) * scale + bias;
}

PORTABLE inline float inverse_deviation(float variance, float eps) { return 1 / std::sqrt(variance + eps); }

/// The gradient of x. `offset` and `slope` are the terms that flow through the mean and the variance.
PORTABLE inline float normalize_gradient(float dy, float x, float mean, float scale, float offset,
                                         float slope) {
  return scale * (dy - offset - (x - mean) * slope);
}

/// In this form, the average of a value that never changes stays exactly equal to it.
PORTABLE inline float move_towards(float average, float value, float intake) {
  return average + intake * (value - average);
}

}  // namespace trainer::kernels
