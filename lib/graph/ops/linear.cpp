#include "graph/autodiff.hpp"

namespace trainer::graph {
namespace {

void give_bias_gradient(Backward& b) {
  if (b.input_count() < 3) return;
  const TensorType dy = b.gradient().type();
  const Value rows = reshape(b.gradient(), {dy.rows(), dy.channels()});
  b.give(2, reshape(sum_to(rows, {1, dy.channels()}), {dy.channels()}));
}

}  // namespace

Types MatMul::infer(const Types& in) const {
  const Shape& a = in[0].shape;
  const Shape& b = in[1].shape;
  require(a.size() == 2 && b.size() == 2 && a[transpose_a ? 0 : 1] == b[transpose_b ? 1 : 0],
          "cannot multiply {} by {}", to_string(a), to_string(b));
  require_one_dtype(in[0], in[1]);
  return {{{a[transpose_a ? 1 : 0], b[transpose_b ? 0 : 1]}, in[0].dtype}};
}

void MatMul::gradient(Backward& b) const {
  const Value left = b.input(0);
  const Value right = b.input(1);
  const Value dy = b.gradient();
  give_bias_gradient(b);
  b.give(1, transpose_b ? emit(MatMul{true, transpose_a, tf32}, {dy, left})
                        : emit(MatMul{!transpose_a, false, tf32}, {left, dy}));
  b.give(0, transpose_a ? emit(MatMul{transpose_b, true, tf32}, {right, dy})
                        : emit(MatMul{false, !transpose_b, tf32}, {dy, right}));
}

Types Conv::infer(const Types& in) const {
  const Shape& filters = in[1].shape;
  require_image(in[0]);
  require_one_dtype(in[0], in[1]);
  require(filters == Shape{filters[0], window.size[0], window.size[1], in[0].channels() / groups},
          "filters of {} do not fit an input of {}", shown(in[1]), shown(in[0]));
  return {window.output(in[0], filters[0])};
}

void Conv::gradient(Backward& b) const {
  give_bias_gradient(b);
  b.give(1, emit(ConvFilterGrad{*this}, {b.gradient(), b.input(0)}));
  b.give(0, emit(ConvInputGrad{*this, b.input(0).shape()}, {b.gradient(), b.input(1)}));
}

Types ConvFilterGrad::infer(const Types& in) const {
  return {
      {{in[0].channels(), forward.window.size[0], forward.window.size[1], in[1].channels() / forward.groups},
       in[0].dtype}};
}

}  // namespace trainer::graph
