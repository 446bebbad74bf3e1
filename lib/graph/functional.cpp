#include "graph/functional.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace trainer::graph {
namespace {

Value with_leading_axes(Value x, size_t rank) {
  Shape shape = x.shape();
  if (shape.size() < rank) shape.insert(shape.begin(), rank - shape.size(), 1);
  return reshape(x, shape);
}

}  // namespace

Value zeros(Graph& graph, const TensorType& type) { return graph.add(Zeros{{type}})[0]; }

Value constant(Graph& graph, const Shape& shape, const std::vector<double>& values, DType dtype) {
  HostTensor tensor({shape, is_floating(dtype) ? DType::f32 : dtype});
  with_element_type(tensor.type.dtype, [&]<class T>(T /*element*/) {
    std::transform(values.begin(), values.end(), tensor.as<T>().begin(), [](double value) {
      constexpr double largest_integer = 0x1.fffffffffffffp62;
      if constexpr (std::is_integral_v<T>)
        value = std::isnan(value) ? 0 : std::clamp(value, -largest_integer, largest_integer);
      return static_cast<T>(value);
    });
  });
  return cast(graph.add(Constant{std::make_shared<const HostTensor>(std::move(tensor))})[0], dtype);
}

Value full(Graph& graph, const Shape& shape, double value, DType dtype) {
  return value == 0 ? zeros(graph, {shape, dtype}) : expand(constant(graph, {}, {value}, dtype), shape);
}

Value arange(Graph& graph, int64_t count, size_t axis, size_t rank) {
  Shape shape(rank, 1);
  shape[axis] = count;
  constexpr int64_t most = 1 << 24;
  require(count >= 0 && count <= most, "a range of {} is over the limit of {}", count, most);
  std::vector<double> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return reshape(constant(graph, {count}, numbers, DType::i64), shape);
}

Value cast(Value x, DType dtype) {
  const DType own = x.type().dtype;
  if (own == dtype) return x;
  // Backends convert half precision only to and from fp32.
  const bool goes_through_fp32 = (is_half(own) || is_half(dtype)) && own != DType::f32 && dtype != DType::f32;
  return emit(Cast{dtype}, {goes_through_fp32 ? emit(Cast{}, {x}) : x});
}

Value to_floating(Value x) { return is_floating(x.type().dtype) ? x : cast(x, DType::f32); }

Values promote(Values values) {
  const auto differ = [](Value a, Value b) { return a.type().dtype != b.type().dtype; };
  if (std::adjacent_find(values.begin(), values.end(), differ) == values.end()) return values;
  const bool has_floats =
      std::any_of(values.begin(), values.end(), [](Value x) { return is_floating(x.type().dtype); });
  for (Value& value : values) value = cast(value, has_floats ? DType::f32 : DType::i64);
  return values;
}

Value detach(Value x) { return emit(Detach{}, {x}); }

Value reshape(Value x, const Shape& shape) { return x.shape() == shape ? x : emit(Reshape{shape}, {x}); }

Value permute(Value x, const Axes& dims) {
  return dims == all_axes(x.type().rank()) ? x : emit(Permute{dims}, {x});
}

Value expand(Value x, const Shape& shape) {
  x = with_leading_axes(x, shape.size());
  return x.shape() == shape ? x : emit(Expand{shape}, {x});
}

Value concat(Values parts, size_t axis) {
  const Value first = parts.at(0);
  std::erase_if(parts, [axis](Value part) { return axis < part.type().rank() && part.shape()[axis] == 0; });
  if (parts.size() < 2) return parts.empty() ? first : parts[0];
  return emit(Concat{axis}, promote(std::move(parts)));
}

Value unary(Unary::Kind kind, Value x, float parameter) {
  return emit(Unary{kind, parameter}, {to_floating(x)});
}

Value binary(Binary::Kind kind, Value a, Value b) {
  if (row_of(kind).result == kernels::BinaryRow::Result::floats) a = to_floating(a);
  const size_t rank = std::max(a.type().rank(), b.type().rank());
  return emit(Binary{kind}, promote({with_leading_axes(a, rank), with_leading_axes(b, rank)}));
}

Value reduce(Reduce::Kind kind, Value x, const Axes& axes) {
  if (!is_floating(x.type().dtype)) x = cast(x, kind == Reduce::Kind::mean ? DType::f32 : DType::i64);
  return emit(Reduce{kind, axes}, {x});
}

Value log_sum_exp(Value x, size_t axis) {
  const Value largest = detach(reduce(Reduce::Kind::amax, x, {axis}));
  return largest +
         unary(Unary::Kind::log, reduce(Reduce::Kind::sum, unary(Unary::Kind::exp, x - largest), {axis}));
}

Value sum_to(Value x, const Shape& shape) {
  Axes axes = all_axes(shape.size());
  std::erase_if(axes, [&](size_t axis) { return x.shape()[axis] == shape[axis]; });
  return axes.empty() ? x : reduce(Reduce::Kind::sum, x, axes);
}

Value gather(Graph& graph, const Unit& unit, int ranks) {
  const Value whole = emit(StartGather{ranks}, {graph.load(unit.own)});
  graph.add(Wait{}, {whole});
  return whole;
}

}  // namespace trainer::graph
