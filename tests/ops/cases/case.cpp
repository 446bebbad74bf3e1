#include "ops/cases/case.hpp"

#include <cmath>
#include <random>

#include "base/text.hpp"

namespace trainer::test {

reference::Tensor Input::draw(const std::string& key) const {
  if (!range) return tensor;
  const auto [low, high] = *range;
  std::mt19937_64 generator(stable_hash(key));
  reference::Tensor drawn{tensor.type, std::vector<double>(tensor.type.elements())};
  for (double& value : drawn.values) {
    value = low + (high - low) * static_cast<double>(generator() >> 32) * 0x1p-32;
    value = tensor.type.dtype == DType::f32 ? static_cast<float>(value) : std::floor(value);
  }
  return drawn;
}

Input uniform(const Shape& shape, double low, double high, DType dtype) {
  return {{{shape, dtype}}, {{low, high}}};
}

Input images(const Shape& shape, double low, double high) {
  return {{TensorType{shape}.channels_last()}, {{low, high}}};
}

Input given(std::vector<double> values, DType dtype) {
  return {{{{std::ssize(values)}, dtype}, std::move(values)}};
}

Case::Case(std::string case_name, Build builder, const Inputs& sources, size_t gradients)
    : name(std::move(case_name)), build(std::move(builder)), differentiable(gradients) {
  for (const Input& source : sources) inputs.push_back(source.tensor);
  const std::string key = describe(*this);
  for (size_t i = 0; i < sources.size(); ++i)
    inputs[i] = sources[i].draw(fmt::format("{}, input {}", key, i));
}

Case one_op(std::string name, const graph::Op& op, const Inputs& inputs, size_t differentiable) {
  return {std::move(name), [op](const graph::Values& in) { return in[0].graph().add(op, in); }, inputs,
          differentiable};
}

std::string describe(const Case& source) {
  Strings shapes;
  for (const reference::Tensor& input : source.inputs) shapes.push_back(to_string(input.type.shape));
  return fmt::format("{} of {}", source.name, join(shapes));
}

const Cases& all_cases() {
  static const Cases table = [] {
    Cases cases;
    for (const auto family : {elementwise_cases, layer_cases, linear_cases, norm_cases, shape_cases,
                              training_cases, transformer_cases, upsample_cases}) {
      for (Case& entry : family()) cases.push_back(std::move(entry));
    }
    return cases;
  }();
  return table;
}

}  // namespace trainer::test
