#include "exported/functions.hpp"

#include <algorithm>
#include <numeric>

#include "base/contains.hpp"
#include "nn/functional.hpp"

namespace trainer::exported {

size_t axis_of(int64_t dim, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  require(dim >= -count && dim < count, "a tensor of rank {} has no axis {}", rank, dim);
  return dim < 0 ? dim + count : dim;
}

Shape broadcast_shape(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  b.insert(b.begin(), a.size() - b.size(), 1);
  std::transform(a.begin(), a.end(), b.begin(), a.begin(),
                 [](int64_t first, int64_t second) { return first == 1 ? second : first; });
  return a;
}

Value full_like(Value x, double value) { return full(x.graph(), x.shape(), value, x.type().dtype); }

Value logical_not(Value x) { return binary(Binary::eq, x, zeros(x.graph(), {{}, x.type().dtype})); }

Value where(Value condition, Value a, Value b) {
  const Values sides = graph::promote({a, b});
  const auto kept = [](Value x, Value mask) { return binary(Binary::masked, x, cast(mask, x.type().dtype)); };
  return kept(sides[0], condition) + kept(sides[1], logical_not(condition));
}

Value log_or(Value x, float at_zero) {
  const Value is_zero = cast(logical_not(x), DType::f32);
  return unary(Unary::log, x + is_zero) + is_zero * at_zero;
}

Value root_of_squares(Value squares) {
  const Value is_zero = cast(logical_not(squares), DType::f32);
  return unary(Unary::sqrt, squares + is_zero) - is_zero;
}

Value l2_norm(Value x, const Axes& axes) {
  return root_of_squares(reduce(Reduce::sum, cast(x, DType::f32) * x, axes));
}

Value nan_unless(Value is_valid, Value x) {
  return where(is_valid, x, full(x.graph(), {}, std::numeric_limits<double>::quiet_NaN(), x.type().dtype));
}

Value is_inside(Value index, int64_t size) {
  const auto number = [&](int64_t value) {
    return full(index.graph(), {}, static_cast<double>(value), DType::i64);
  };
  return binary(Binary::logical_and, binary(Binary::le, number(0), index),
                binary(Binary::lt, index, number(size)));
}

Value log_softmax(Value x, size_t axis) {
  const Value shifted = x - detach(reduce(Reduce::amax, x, {axis}));
  return shifted - unary(Unary::log, reduce(Reduce::sum, unary(Unary::exp, shifted), {axis}));
}

Value unsqueeze(Value x, size_t axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  return reshape(x, shape);
}

Value squeeze(Value x, const Axes& axes) {
  Axes kept = all_axes(rank_of(x));
  std::erase_if(kept, [&](size_t axis) { return contains(axes, axis); });
  return reshape(x, permuted(x.shape(), kept));
}

Value transpose(Value x, size_t a, size_t b) {
  Axes dims = all_axes(rank_of(x));
  std::swap(dims[a], dims[b]);
  return permute(x, dims);
}

Value move_axis(Value x, size_t from, size_t to) {
  Axes dims = all_axes(rank_of(x));
  std::erase(dims, from);
  dims.insert(dims.begin() + static_cast<ptrdiff_t>(to), from);
  return permute(x, dims);
}

Value flatten(Value x, size_t first, size_t end) {
  Shape shape;
  for (size_t axis = 0; axis <= rank_of(x); ++axis) {
    if (axis == first) shape.push_back(1);
    if (axis == rank_of(x)) break;
    if (axis >= first && axis < end) {
      shape.back() *= x.shape()[axis];
    } else {
      shape.push_back(x.shape()[axis]);
    }
  }
  return reshape(x, shape);
}

Value narrow(Value x, size_t axis, int64_t start, int64_t length) {
  return start == 0 && length == x.shape()[axis] ? x : emit(graph::Slice{axis, start, length}, {x});
}

Value pad(Value x, size_t axis, int64_t before, int64_t after, double value) {
  const auto border = [&](int64_t length) {
    Shape shape = x.shape();
    shape[axis] = std::max<int64_t>(length, 0);
    return full(x.graph(), shape, value, x.type().dtype);
  };
  const int64_t start = std::max<int64_t>(-before, 0);
  const Value kept = narrow(x, axis, start, x.shape()[axis] - start + std::min<int64_t>(after, 0));
  return before <= 0 && after <= 0 ? kept : graph::concat({border(before), kept, border(after)}, axis);
}

Value stack(Values parts, size_t axis) {
  for (Value& part : parts) {
    require(axis <= rank_of(part), "its tensors differ in rank");
    part = unsqueeze(part, axis);
  }
  return concat(std::move(parts), axis);
}

// The table of an embedding is floats, which hold the integers of masks and positions exactly.
Value index_select(Value x, size_t axis, Value indices) {
  const Value rows = move_axis(to_floating(x), axis, 0);
  const Value picked =
      emit(graph::Embedding{}, {flatten(rows, 1, rank_of(rows)), flatten(indices, 0, rank_of(indices))});
  Shape shape = rows.shape();
  shape[0] = picked.shape()[0];
  const Value result = move_axis(reshape(picked, shape), 0, axis);
  shape = x.shape();
  shape.insert(shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis)), indices.shape().begin(),
               indices.shape().end());
  return cast(reshape(result, shape), x.type().dtype);
}

Value index_select(Value x, size_t axis, const Integers& positions) {
  return index_select(
      x, axis,
      constant(x.graph(), {std::ssize(positions)}, {positions.begin(), positions.end()}, DType::i64));
}

Value unfold(Value x, size_t axis, int64_t size, int64_t step, int64_t dilation) {
  require(size > 0 && size <= 1 << 16 && step > 0 && dilation > 0 && (size - 1) * dilation < x.shape()[axis],
          "its window does not fit its input");
  const int64_t count = (x.shape()[axis] - (size - 1) * dilation - 1) / step + 1;
  const auto multiples = [&](int64_t length, size_t along, int64_t factor) {
    return arange(x.graph(), length, along, 2) * full(x.graph(), {}, static_cast<double>(factor), DType::i64);
  };
  const Value windows = index_select(x, axis, multiples(count, 0, step) + multiples(size, 1, dilation));
  return move_axis(windows, axis + 1, rank_of(x));
}

Value one_hot(Value ids, int64_t classes) {
  return binary(Binary::eq, unsqueeze(ids, rank_of(ids)), arange(ids.graph(), classes));
}

Value matmul(const nn::Scope& scope, Value a, Value b) {
  require(rank_of(a) > 0 && rank_of(b) > 0, "it cannot multiply scalars");
  if (rank_of(b) == 1) return squeeze(matmul(scope, a, unsqueeze(b, 1)), {rank_of(a) - 1});
  if (rank_of(a) == 1) return squeeze(matmul(scope, unsqueeze(a, 0), b), {rank_of(b) - 2});
  if (rank_of(b) == 2) {
    Shape shape = a.shape();
    shape.back() = b.shape()[1];
    return reshape(nn::product(scope, flatten(a, 0, rank_of(a) - 1), b), shape);
  }
  const auto batch_of = [](Value x) { return Shape(x.shape().begin(), x.shape().end() - 2); };
  const auto broadcast = [batch = broadcast_shape(batch_of(a), batch_of(b))](Value x) {
    Shape shape = batch;
    shape.insert(shape.end(), x.shape().end() - 2, x.shape().end());
    return expand(x, shape);
  };
  return nn::product(scope, broadcast(a), broadcast(b));
}

Shape rows_by_sample(const Frame& frame, int64_t count) {
  const int64_t rows = frame.batch_size > 0 && count % frame.batch_size == 0 ? frame.batch_size : 1;
  return {rows, count / rows};
}

Value dropout(const Frame& frame, Value x, double p, size_t batch_axis) {
  require(p >= 0 && p <= 1, "its probability is {}", p);
  const bool drops = frame.training && p > 0;
  if (drops && batch_axis > 0)
    return move_axis(dropout(frame, move_axis(x, batch_axis, 0), p), 0, batch_axis);
  const Value rows = drops ? reshape(x, rows_by_sample(frame, x.type().elements())) : x;
  return reshape(nn::random_drop(frame.scope, rows, drops ? p : 0), x.shape());
}

}  // namespace trainer::exported
