#pragma once

#include <functional>
#include <string>

#include "ops/reference/tensor.hpp"

namespace trainer::test {

/// A tiny graph and its inputs. Every backend runs the one table of these, forward and backward.
struct Case {
  std::string name;
  std::function<graph::Values(const graph::Values& inputs)> build;
  reference::Tensors inputs;
  size_t differentiable = 0;  ///< How many of the first inputs get a gradient, of the first output.
  double tolerance = 1e-5;
};

using Cases = std::vector<Case>;

Case one_op(std::string name, const graph::Op& op, reference::Tensors inputs, size_t differentiable = 0);

/// Seeded, and exact in fp32.
reference::Tensor uniform(const Shape& shape, double low = -1, double high = 1);
reference::Tensor given(std::vector<double> values, DType dtype = DType::f32);

Cases elementwise_cases();
Cases linear_cases();
Cases norm_cases();
Cases training_cases();
Cases upsample_cases();
const Cases& all_cases();

/// Each case with a gradient again in bf16 and fp16, and products in tf32. Rounding has no slope, so finite
/// differences cannot check these.
Cases reduced_precision_cases();

}  // namespace trainer::test
