#include "graph/autodiff.hpp"

namespace trainer::graph {
namespace {

Value row_mean(Value x) { return reduce(Reduce::Kind::mean, x, {x.type().rank() - 1}); }

Value centered(const LayerNorm& op, Value x) {
  x = cast(x, DType::f32);
  return op.centers ? x - row_mean(x) : x;
}

Value inverse_rms(const LayerNorm& op, Value x) {
  return unary(Unary::Kind::rsqrt, row_mean(x * x) + op.eps);
}

}  // namespace

Values LayerNorm::decompose(const Values& in) const {
  const Value x = centered(*this, in[0]);
  Value y = x * inverse_rms(*this, x);
  if (in.size() > 1) y = y * in[1];
  if (in.size() > 2) y = y + in[2];
  return {cast(y, in[0].type().dtype)};
}

void LayerNorm::gradient(Backward& b) const {
  Values operands{b.gradient(), b.input(0)};
  if (b.input_count() > 1) operands.push_back(b.input(1));
  const Values gradients = b.gradient().graph().add(LayerNormGrad{*this}, operands);
  for (size_t i = 0; i < b.input_count(); ++i) b.give(i, gradients[i]);
}

Values LayerNormGrad::decompose(const Values& in) const {
  const Value x = centered(forward, in[1]);
  const Value scale = inverse_rms(forward, x);
  const Value y = x * scale;
  const Value dy = in.size() > 2 ? in[0] * in[2] : in[0];
  const Value dx = cast(scale * (centered(forward, dy) - y * row_mean(dy * y)), in[0].type().dtype);
  if (in.size() == 2) return {dx};
  const auto over_rows = [&](Value terms) {
    return reshape(reduce(Reduce::Kind::sum, terms, all_axes(terms.type().rank() - 1)), in[2].shape());
  };
  return {dx, over_rows(in[0] * y), over_rows(in[0])};
}

}  // namespace trainer::graph
