#include "ops/cases/case.hpp"
#include "support/checks.hpp"

namespace trainer::test {
namespace {

using namespace graph;

/// Casts the differentiable inputs that have the first one's rank to half precision. Biases and the like stay
/// fp32.
Case in_half(Case entry, DType dtype) {
  const std::string precision = dtype == DType::bf16 ? "bf16" : "fp16";
  entry.name += " in " + precision;
  entry.tolerance = last_place(precision);
  entry.build = [build = entry.build, count = entry.differentiable, dtype](Values values) {
    for (size_t i = 0; i < count; ++i) {
      if (values[i].shape().size() == values[0].shape().size()) values[i] = cast(values[i], dtype);
    }
    values = build(values);
    for (Value& output : values) {
      if (is_half(output.type().dtype)) output = cast(output, DType::f32);
    }
    return values;
  };
  return entry;
}

/// The reference stays exact, since a GPU may round, truncate or keep the operands.
Case in_tf32(const Op& op, const Shape& first, const Shape& second) {
  Case entry = one_op("tf32", op, {uniform(first), uniform(second)}, 2);
  entry.tolerance = 4 * last_place("tf32");
  return entry;
}

}  // namespace

Cases reduced_precision_cases() {
  Cases cases;
  for (const Case& entry : all_cases()) {
    if (entry.differentiable == 0 || !entry.rounds_once) continue;
    for (const DType dtype : {DType::bf16, DType::f16}) cases.push_back(in_half(entry, dtype));
  }
  // These round twice: attention's gradient reads its rounded result, and a GPU rounds the logits' gradient.
  for (const Case& entry : transformer_cases()) {
    if (entry.rounds_once) continue;
    for (const DType dtype : {DType::bf16, DType::f16})
      cases.emplace_back(in_half(entry, dtype)).tolerance *= 2;
  }
  cases.push_back(in_tf32(MatMul{false, true, true}, {24, 64}, {40, 64}));
  cases.push_back(in_tf32(Conv{{.size = {3, 3}}, 1, true}, {2, 32, 8, 8}, {16, 32, 3, 3}));
  return cases;
}

}  // namespace trainer::test
