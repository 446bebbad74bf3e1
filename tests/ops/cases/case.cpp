#include "ops/cases/case.hpp"

#include <random>

namespace trainer::test {
namespace {

std::mt19937 generator;

}  // namespace

Case one_op(std::string name, const graph::Op& op, reference::Tensors inputs, size_t differentiable) {
  return {std::move(name), [op](const graph::Values& in) { return in[0].graph().add(op, in); },
          std::move(inputs), differentiable};
}

reference::Tensor uniform(const Shape& shape, double low, double high) {
  reference::Tensor tensor{{shape}, std::vector<double>(element_count(shape))};
  for (double& value : tensor.values) {
    value = static_cast<float>(low + (high - low) * static_cast<double>(generator()) * 0x1p-32);
  }
  return tensor;
}

reference::Tensor given(std::vector<double> values, DType dtype) {
  return {{{std::ssize(values)}, dtype}, std::move(values)};
}

const Cases& all_cases() {
  static const Cases table = [] {
    Cases cases;
    for (const auto family : {elementwise_cases, linear_cases, norm_cases, training_cases, upsample_cases}) {
      // A new case leaves the inputs of other families as they were.
      generator.seed(1);
      for (Case& entry : family()) cases.push_back(std::move(entry));
    }
    return cases;
  }();
  return table;
}

}  // namespace trainer::test
