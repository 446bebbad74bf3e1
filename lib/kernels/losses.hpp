#pragma once

#include <cmath>

/// Losses of one output against one target value, and their derivatives by the output.
namespace trainer::kernels {

enum class Distance { squared, absolute, logistic };

inline float distance(Distance kind, float output, float target) {
  switch (kind) {
    case Distance::squared: return (output - target) * (output - target);
    case Distance::absolute: return std::abs(output - target);
    case Distance::logistic: break;
  }
  return (output > 0 ? output : 0) - output * target + std::log1p(std::exp(-std::abs(output)));
}

inline float distance_slope(Distance kind, float output, float target) {
  switch (kind) {
    case Distance::squared: return 2 * (output - target);
    case Distance::absolute: return static_cast<float>(output > target) - static_cast<float>(output < target);
    case Distance::logistic: break;
  }
  return 1 / (1 + std::exp(-output)) - target;
}

}  // namespace trainer::kernels
