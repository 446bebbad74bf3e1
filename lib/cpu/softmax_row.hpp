#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>

/// The steps of a softmax, in forms that vectorise.
namespace trainer::cpu {

/// exp(x) for x up to 80, within an ULP or two. Unlike std::exp it is inlined into vector loops.
inline float vector_exp(float x) {
  constexpr float underflow = -87;
  // Adding this rounds to a whole number, which is then the lowest bits of the sum.
  constexpr float rounder = 0x1.8p23F;
  // ln 2 in two parts. The first has so few digits that its product with n is exact.
  constexpr float ln2_high = 0.693359375F;
  constexpr auto ln2_low = static_cast<float>(std::numbers::ln2 - ln2_high);
  const float shifted = x * std::numbers::log2e_v<float> + rounder;
  const float n = shifted - rounder;
  const float r = x - n * ln2_high - n * ln2_low;
  const float tail = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040)));
  const float series = 1 + (r + r * r * (0.5F + r * (1.0F / 6 + r * tail)));
  const auto two_to_the_n = std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127) << 23);
  return x < underflow ? 0 : series * two_to_the_n;
}

/// The largest of the values and `largest`. It passes over NaN.
inline float largest_of(const float* values, int64_t count,
                        float largest = std::numeric_limits<float>::lowest()) {
#pragma omp simd reduction(max : largest)
  for (int64_t i = 0; i < count; ++i) largest = values[i] > largest ? values[i] : largest;
  return largest;
}

}  // namespace trainer::cpu
