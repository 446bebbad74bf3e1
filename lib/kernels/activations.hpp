#pragma once

#include <array>

#include "kernels/op_tables.hpp"

/// The activations that a batch norm can apply itself.
namespace trainer::kernels {

enum class Activation { none, relu, relu6, hardswish, silu };

/// The row of each activation but `none` in the table of element-wise functions.
PORTABLE constexpr Unary function_of(Activation activation) {
  switch (activation) {
    case Activation::relu6: return Unary::relu6;
    case Activation::hardswish: return Unary::hardswish;
    case Activation::silu: return Unary::silu;
    default: return Unary::relu;
  }
}

inline constexpr std::array activations{Activation::relu, Activation::relu6, Activation::hardswish,
                                        Activation::silu};

template <Activation activation>
struct Activate {
  PORTABLE static float forward(float x) {
    return activation == Activation::none ? x : unary_value(function_of(activation), 0, x);
  }

  PORTABLE static float backward(float dy, float x) {
    if (activation == Activation::none) return dy;
    if (activation == Activation::relu) return x > 0 ? dy : 0;
    return dy * unary_derivative(function_of(activation), 0, x);
  }
};

/// Calls visit(Activate<activation>{}), so that loops contain no switch.
template <class Visit>
PORTABLE auto with_activation(Activation activation, const Visit& visit) {
  switch (activation) {
    case Activation::relu: return visit(Activate<Activation::relu>{});
    case Activation::relu6: return visit(Activate<Activation::relu6>{});
    case Activation::hardswish: return visit(Activate<Activation::hardswish>{});
    case Activation::silu: return visit(Activate<Activation::silu>{});
    default: return visit(Activate<Activation::none>{});
  }
}

}  // namespace trainer::kernels
