#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "kernels/portable.hpp"

/// exp, and the functions that are made of it. The standard library's cannot be inlined into a vector loop,
/// so the CPU gets these. A GPU has its own.
namespace trainer::kernels {

#ifdef __CUDA_ARCH__

__device__ inline float bounded_exp(float x) { return std::exp(x); }
__device__ inline float inline_tanh(float x) { return std::tanh(x); }
__device__ inline float upper_tail(float x) { return std::erfc(x * (std::numbers::sqrt2_v<float> / 2)) / 2; }

#else

/// exp(x) within an ULP or two, for x up to 88.
PORTABLE inline float bounded_exp(float x) {
  constexpr float underflow = -87;
  // Adding this rounds to a whole number, which is then the lowest bits of the sum.
  constexpr float rounder = 0x1.8p23F;
  // ln 2 in two parts. The first has so few digits that its product with n is exact.
  constexpr float ln2_high = 0.693359375F;
  constexpr auto ln2_low = static_cast<float>(std::numbers::ln2 - ln2_high);
  const float shifted = x * std::numbers::log2e_v<float> + rounder;
  const float n = shifted - rounder;
  const float r = x - n * ln2_high - n * ln2_low;
  const float square = r * r;
  // The terms are paired, which makes the chain of dependent steps half as long.
  const float tail = (1.0F / 24 + r * (1.0F / 120)) + square * (1.0F / 720 + r * (1.0F / 5040));
  const float series = 1 + (r + square * ((0.5F + r * (1.0F / 6)) + square * tail));
  const auto two_to_the_n = std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127) << 23);
  return x < underflow ? 0 : series * two_to_the_n;
}

/// Near 0 the quotient would cancel, so the Taylor series takes over.
PORTABLE inline float inline_tanh(float x) {
  const float square = x * x;
  const float series =
      x + x * square * (-1.0F / 3 + square * (2.0F / 15 + square * (-17.0F / 315 + square * (62.0F / 2835))));
  const float power = bounded_exp(-2 * std::abs(x));
  return std::abs(x) < 0.25F ? series : std::copysign((1 - power) / (1 + power), x);
}

/// The probability that a standard normal variable exceeds x >= 0, within 2e-7. This is formula 26.2.17 of
/// Abramowitz and Stegun's handbook.
PORTABLE inline float upper_tail(float x) {
  constexpr float density_at_0 = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
  const float t = 1 / (1 + 0.2316419F * x);
  const float series =
      t * (0.319381530F + t * (-0.356563782F + t * (1.781477937F + t * (-1.821255978F + t * 1.330274429F))));
  return bounded_exp(x * x * -0.5F) * density_at_0 * series;
}

#endif

}  // namespace trainer::kernels
