#pragma once

#include <limits>

#include "exported/call.hpp"

/// PyTorch's functions that several operators are built from, on top of graph/functional.hpp.
namespace trainer::exported {

using Unary = graph::Unary::Kind;
using Binary = graph::Binary::Kind;
using Reduce = graph::Reduce::Kind;

inline constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

constexpr double largest_finite(DType dtype) {
  if (dtype == DType::f16) return 0x1.ffcp15;
  return dtype == DType::bf16 ? 0x1.fep127 : std::numeric_limits<float>::max();
}

inline size_t rank_of(Value x) { return x.type().rank(); }
/// A negative `dim` counts from the end.
size_t axis_of(int64_t dim, size_t rank);
Shape broadcast_shape(Shape a, Shape b);

Value full_like(Value x, double value);

Value logical_not(Value x);
Value where(Value condition, Value a, Value b);
/// The logarithm, except that 0 gives `at_zero` and has a finite gradient.
Value log_or(Value x, float at_zero);
/// The root of a sum of squares. As in PyTorch's norms, 0 gives those squares' operands a gradient of 0.
Value root_of_squares(Value squares);
/// The axes are kept.
Value l2_norm(Value x, const Axes& axes);
/// NaN where `is_valid` is false, so that a bad index cannot pass for a result.
Value nan_unless(Value is_valid, Value x);
/// Whether each index is from 0 to before `size`.
Value is_inside(Value index, int64_t size);
Value log_softmax(Value x, size_t axis);

Value unsqueeze(Value x, size_t axis);
/// Removes these axes, which have size 1.
Value squeeze(Value x, const Axes& axes);
Value transpose(Value x, size_t a, size_t b);
Value move_axis(Value x, size_t from, size_t to);
/// Merges the axes from `first` to before `end`.
Value flatten(Value x, size_t first, size_t end);
Value narrow(Value x, size_t axis, int64_t start, int64_t length);
/// A negative amount crops.
Value pad(Value x, size_t axis, int64_t before, int64_t after, double value);
Value stack(Values parts, size_t axis);
/// The axes of `indices` take the place of `axis`.
Value index_select(Value x, size_t axis, Value indices);
Value index_select(Value x, size_t axis, const Integers& positions);
/// Windows along one axis, whose elements go on a new last axis.
Value unfold(Value x, size_t axis, int64_t size, int64_t step, int64_t dilation);
/// The classes go on a new last axis.
Value one_hot(Value ids, int64_t classes);

Value matmul(const nn::Scope& scope, Value a, Value b);
/// Random draws are keyed by sample. The batch need not be the first axis, so `count` elements are cut into
/// one equal row for each sample, in row-major order.
Shape rows_by_sample(const Frame& frame, int64_t count);
/// Its input, unless the frame is training.
Value dropout(const Frame& frame, Value x, double p, size_t batch_axis = 0);

}  // namespace trainer::exported
