#pragma once

#include "graph/graph.hpp"
#include "graph/sharding.hpp"

/// Functions that add ops to a graph, with PyTorch's names, broadcasting and type promotion. A call that
/// would change nothing adds no op.
namespace trainer::graph {

Value zeros(Graph& graph, const TensorType& type);
Value full(Graph& graph, const Shape& shape, double value, DType dtype);
Value constant(Graph& graph, const Shape& shape, const std::vector<double>& values, DType dtype);
/// 0, 1, ... along one axis of a tensor of that rank, as i64.
Value arange(Graph& graph, int64_t count, size_t axis = 0, size_t rank = 1);

Value cast(Value x, DType dtype);
/// Integers and booleans become fp32.
Value to_floating(Value x);
/// Casts values to one dtype: their own if they agree, fp32 if any is a float, and otherwise i64.
Values promote(Values values);

Value detach(Value x);
Value reshape(Value x, const Shape& shape);
Value permute(Value x, const Axes& dims);
Value expand(Value x, const Shape& shape);
Value concat(Values parts, size_t axis);

Value unary(Unary::Kind kind, Value x, float parameter = 0);
/// Broadcasts as in PyTorch, by aligning the last axes.
Value binary(Binary::Kind kind, Value a, Value b);
/// The reduced axes are kept with size 1, as with keepdim=True.
Value reduce(Reduce::Kind kind, Value x, const Axes& axes);
Value log_sum_exp(Value x, size_t axis);
/// Sums over the axes on which `shape` is 1, which undoes broadcasting.
Value sum_to(Value x, const Shape& shape);

/// Gathers a unit from all ranks, and waits for it. It adds a load, a StartGather and a Wait.
Value gather(Graph& graph, const Unit& unit, int ranks);

inline Value operator+(Value a, Value b) { return binary(Binary::Kind::add, a, b); }
inline Value operator-(Value a, Value b) { return binary(Binary::Kind::sub, a, b); }
inline Value operator*(Value a, Value b) { return binary(Binary::Kind::mul, a, b); }
inline Value operator/(Value a, Value b) { return binary(Binary::Kind::div, a, b); }
inline Value operator+(Value x, float term) { return unary(Unary::Kind::add_scalar, x, term); }
inline Value operator*(Value x, float factor) { return unary(Unary::Kind::scale, x, factor); }
inline Value operator-(Value x) { return x * -1; }

}  // namespace trainer::graph
