#include <cmath>

#include "exported/operators.hpp"

namespace trainer::exported {
namespace {

/// A tensor of one value, which is `fill_value` unless it is given here. Its shape is `size`, or else
/// `self`'s.
Operator filled(std::optional<double> value) {
  return [value](const Call& call) {
    const Shape shape = call.has("size") ? call.integers("size") : call.self().shape();
    return full(call.graph(), shape, value ? *value : call.number("fill_value").value,
                call.recorded_result().dtype);
  };
}

Value aten_arange(const Call& call) {
  const double start = call.real("start", 0);
  const double step = call.real("step", 1);
  const double count = std::max(0.0, std::ceil((call.number("end").value - start) / step));
  require(count < 0x1p40, "its range is too long");
  const DType dtype = call.recorded_result().dtype;
  Value range = cast(arange(call.graph(), static_cast<int64_t>(count)), dtype);
  if (step != 1) range = range * full(call.graph(), {}, step, dtype);
  return start == 0 ? range : range + full(call.graph(), {}, start, dtype);
}

Value aten_linspace(const Call& call) {
  const int64_t count = call.integer("steps");
  const double start = call.number("start").value;
  const double step =
      (call.number("end").value - start) / static_cast<double>(std::max<int64_t>(count - 1, 1));
  return cast(arange(call.graph(), count) * static_cast<float>(step) + static_cast<float>(start),
              call.recorded_result().dtype);
}

Value aten_eye(const Call& call) {
  const int64_t rows = call.integer("n");
  return cast(one_hot(arange(call.graph(), rows), call.integer("m", rows)), call.recorded_result().dtype);
}

}  // namespace

OperatorRows creation_operators() {
  return {
      {"zeros zeros_like new_zeros zero empty.memory_format empty_like new_empty", filled(0)},
      {"ones ones_like new_ones", filled(1)},
      {"full full_like new_full", filled(std::nullopt)},
      {"scalar_tensor",
       [](const Call& call) {
         return full(call.graph(), {}, call.number("s").value, call.recorded_result().dtype);
       }},
      {"fill.Scalar fill.Tensor",
       [](const Call& call) {
         return expand(cast(call.operand("value", call.self()), call.self().type().dtype),
                       call.self().shape());
       }},
      {"copy",
       [](const Call& call) {
         return expand(cast(call.tensor("src"), call.self().type().dtype), call.self().shape());
       }},
      {"clone lift_fresh_copy", [](const Call& call) { return call.self(); }},
      {"arange arange.start arange.start_step", aten_arange},
      {"linspace", aten_linspace},
      {"eye eye.m", aten_eye},
  };
}

}  // namespace trainer::exported
