#pragma once

#include "graph/ops/elementwise.hpp"

namespace trainer::graph {

/// A chain of element-wise ops on floats, run as one loop. Only the compiler makes these.
///
/// A running value starts as the first input, and each step with two operands takes the next input as its
/// other one. The first output is the last step's result; those of the steps that are kept follow.
struct FusedElementwise {
  struct Step {
    enum class Form { unary, unary_grad, binary, cast };
    Form form = Form::cast;
    Unary unary;
    Binary binary;
    DType dtype = DType::f32;  ///< Its result is rounded to this, as it would be without fusion.
    bool swaps = false;        ///< Whether the running value is its second operand.
    bool is_kept = false;

    PORTABLE bool has_other() const { return form == Form::unary_grad || form == Form::binary; }
  };

  static constexpr std::string_view name = "fused_elementwise";
  static constexpr auto layouts = any_shared_layout;
  static constexpr bool overwrites_input = true;
  static constexpr size_t max_steps = 12;
  std::vector<Step> steps;

  /// Such as "mul+add".
  std::string step_names() const;

  Types infer(const Types& in) const;
  Values decompose(const Values& in) const;
};

}  // namespace trainer::graph
