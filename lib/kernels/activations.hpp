#pragma once

#include <array>
#include <cmath>
#include <numbers>
#include <string_view>

#include "kernels/elementwise.hpp"

namespace trainer::kernels {

enum class Activation { relu, leaky_relu, gelu, silu, sigmoid, tanh };

/// The layer types, in the same order.
inline constexpr auto activation_names =
    std::to_array<std::string_view>({"relu", "leaky_relu", "gelu", "silu", "sigmoid", "tanh"});

PORTABLE inline float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

PORTABLE inline float normal_below(float x) {
  return (1 + std::erf(x * (std::numbers::sqrt2_v<float> / 2))) / 2;
}

PORTABLE inline float normal_density(float x) {
  return std::exp(-x * x / 2) * (std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>);
}

PORTABLE inline float activate(Activation kind, float negative_slope, float x) {
  switch (kind) {
    case Activation::relu: return relu(x);
    case Activation::leaky_relu: return x < 0 ? x * negative_slope : x;
    case Activation::gelu: return x * normal_below(x);
    case Activation::silu: return x * sigmoid(x);
    case Activation::sigmoid: return sigmoid(x);
    case Activation::tanh: break;
  }
  return std::tanh(x);
}

PORTABLE inline float slope_at(Activation kind, float negative_slope, float x) {
  switch (kind) {
    case Activation::relu:
    case Activation::leaky_relu: return x > 0 ? 1 : negative_slope;
    case Activation::gelu: return normal_below(x) + x * normal_density(x);
    case Activation::silu: return sigmoid(x) * (1 + x * (1 - sigmoid(x)));
    case Activation::sigmoid: return sigmoid(x) * (1 - sigmoid(x));
    case Activation::tanh: break;
  }
  return 1 - std::tanh(x) * std::tanh(x);
}

}  // namespace trainer::kernels
