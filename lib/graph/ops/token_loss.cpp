#include "graph/autodiff.hpp"

namespace trainer::graph {
namespace {

/// 1 at each row's target, unless that is ignored.
Value mark_targets(Value targets, int64_t classes, int32_t ignore_index) {
  const Value column = reshape(cast(targets, DType::i64), {targets.type().elements(), 1});
  const Value is_ignored =
      binary(Binary::Kind::eq, column, full(targets.graph(), {}, ignore_index, DType::i64));
  return cast(binary(Binary::Kind::eq, arange(targets.graph(), classes, 1, 2), column), DType::f32) *
         (-cast(is_ignored, DType::f32) + 1);
}

Value total_of(Value matrix) { return reshape(reduce(Reduce::Kind::sum, matrix, {0, 1}), {1}); }

}  // namespace

Value token_statistics(Value logits, Value targets, int32_t ignore_index) {
  logits = cast(logits, DType::f32);
  const int64_t classes = logits.shape()[1];
  const Value marks = mark_targets(targets, classes, ignore_index);
  // Of equal logits the first wins, as in argmax.
  const Value precedence =
      -cast(arange(logits.graph(), classes, 1, 2), DType::f32) + static_cast<float>(classes);
  const Value is_largest = binary(Binary::Kind::eq, logits, reduce(Reduce::Kind::amax, logits, {1}));
  const Value is_chosen =
      binary(Binary::Kind::eq, precedence, reduce(Reduce::Kind::amax, precedence * is_largest, {1}));
  return concat({total_of(marks * (log_sum_exp(logits, 1) - logits)), total_of(marks * is_chosen)}, 0);
}

Types LinearCrossEntropy::infer(const Types& in) {
  require(in[0].rank() == 2 && in[1].rank() == 2 && in[0].shape[1] == in[1].shape[1] &&
              in[2].dtype == DType::i32 && in[2].elements() == in[0].shape[0],
          "needs a token for each row of {}", to_string(in[0].shape));
  require_one_dtype(in[0], in[1]);
  return {{{1}}, {{2}}, {in[0].shape}, {in[1].shape}};
}

Values LinearCrossEntropy::decompose(const Values& in) const {
  const Value hidden = cast(in[0], DType::f32);
  const Value weight = cast(in[1], DType::f32);
  const Value logits = emit(MatMul{.transpose_b = true}, {hidden, weight});
  const int64_t classes = weight.shape()[0];
  const Value marks = mark_targets(in[2], classes, ignore_index);
  const Value counts = reduce(Reduce::Kind::sum, marks, {1});
  const Value mass = marks * (1 - label_smoothing) + counts * (label_smoothing / static_cast<float>(classes));
  const Value log_softmax = logits - log_sum_exp(logits, 1);
  const Value slopes = reduce(Reduce::Kind::sum, mass, {1}) * unary(Unary::Kind::exp, log_softmax) - mass;
  return {-total_of(mass * log_softmax), token_statistics(logits, in[2], ignore_index),
          emit(MatMul{}, {slopes, weight}), emit(MatMul{.transpose_a = true}, {slopes, hidden})};
}

void LinearCrossEntropy::gradient(Backward& b) {
  b.give(1, b.output(3) * b.gradient());
  b.give(0, b.output(2) * b.gradient());
}

}  // namespace trainer::graph
