#pragma once

#include <functional>
#include <optional>
#include <string>

#include "ops/reference/tensor.hpp"

namespace trainer::test {

/// An input's values, or the range from which its case will draw them.
struct Input {
  reference::Tensor tensor;
  std::optional<std::pair<double, double>> range;

  /// The same `key` always gives the same values, which are exact in the tensor's type.
  reference::Tensor draw(const std::string& key) const;
};

using Inputs = std::vector<Input>;

Input uniform(const Shape& shape, double low = -1, double high = 1, DType dtype = DType::f32);
/// The same, but channels-last in memory.
Input images(const Shape& shape, double low = -1, double high = 1);
Input given(std::vector<double> values, DType dtype = DType::f32);

/// A tiny graph and its inputs. Every backend runs the same table of cases, forward and backward.
struct Case {
  using Build = std::function<graph::Values(const graph::Values& inputs)>;

  /// Inputs are seeded by the case's name and their shapes, so adding a case changes no other.
  Case(std::string case_name, Build builder, const Inputs& sources, size_t gradients = 0);

  std::string name;
  Build build;
  reference::Tensors inputs;
  /// How many inputs, from the first, get a gradient. It is the gradient of the first output.
  size_t differentiable;
  double tolerance = 1e-5;
  /// False for a long chain of ops, whose errors in half precision would add up to more than one ULP.
  bool rounds_once = true;
  /// False for inputs on which ONNX Runtime raises an error.
  bool runs_in_onnx = true;
};

using Cases = std::vector<Case>;

Case one_op(std::string name, const graph::Op& op, const Inputs& inputs, size_t differentiable = 0);
/// The name and the shapes of the inputs.
std::string describe(const Case& source);

Cases elementwise_cases();
Cases layer_cases();
Cases linear_cases();
Cases norm_cases();
Cases shape_cases();
Cases training_cases();
Cases transformer_cases();
Cases upsample_cases();
const Cases& all_cases();

/// Repeats each case that has a gradient in bf16 and fp16, and adds products in tf32. Rounding is not
/// differentiable, so finite differences cannot check these.
Cases reduced_precision_cases();

}  // namespace trainer::test
