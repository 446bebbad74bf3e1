#include <numbers>

#include "exported/operators.hpp"
#include "nn/functional.hpp"

// In evaluation each draw gives its mean, which turns stochastic depth and added noise off.
namespace trainer::exported {
namespace {

Shape shape_to_draw(const Call& call) {
  return call.has("size") ? call.integers("size") : call.self().shape();
}

Value draw_uniform(const Call& call) {
  const Shape shape = shape_to_draw(call);
  if (!call.frame.training) return full(call.graph(), shape, 0.5, DType::f32);
  const Shape rows = rows_by_sample(call.frame, element_count(shape));
  return reshape(nn::random_uniform(call.frame.scope, rows[0], rows[1]), shape);
}

/// The Box-Muller transform.
Value draw_normal(const Call& call) {
  if (!call.frame.training) return full(call.graph(), shape_to_draw(call), 0, DType::f32);
  const Value radius = unary(Unary::sqrt, unary(Unary::log1p, -draw_uniform(call)) * -2);
  return radius * unary(Unary::cos, draw_uniform(call) * (2 * std::numbers::pi_v<float>));
}

Value aten_rand(const Call& call) {
  const double low = call.real("from", 0);
  const double width = call.real("to", 1) - low;
  const Value draws = draw_uniform(call) * static_cast<float>(width) + static_cast<float>(low);
  call.mark_result(width == 1 ? Draws::Kind::uniform : Draws::Kind::other);
  return draws;
}

Value aten_randn(const Call& call) {
  call.mark_result(Draws::Kind::other);
  return draw_normal(call) * static_cast<float>(call.real("std", 1)) +
         static_cast<float>(call.real("mean", 0));
}

Operator bernoulli(Value (*chances_of)(const Call& call)) {
  return [chances_of](const Call& call) {
    const Value chances = detach(expand(chances_of(call), call.self().shape()));
    const Value draws = call.frame.training ? binary(Binary::lt, draw_uniform(call), chances) : chances;
    call.mark_result(Draws::Kind::bernoulli);
    const DType dtype = call.self().type().dtype;
    return cast(is_floating(dtype) || call.frame.training ? draws : unary(Unary::round, draws), dtype);
  };
}

Value aten_dropout(const Call& call) {
  const std::vector<bool>& is_dynamic = call.recorded_result().is_dynamic;
  const size_t batch_axis = std::find(is_dynamic.begin(), is_dynamic.end(), true) - is_dynamic.begin();
  return dropout(call.frame, call.self(), call.flag("train") ? call.real("p", 0.5) : 0,
                 batch_axis < std::min(is_dynamic.size(), rank_of(call.self())) ? batch_axis : 0);
}

/// Dropout of whole channels.
Value aten_feature_dropout(const Call& call) {
  const Value x = call.self();
  Shape shape = x.shape();
  for (size_t axis = 2; axis < shape.size(); ++axis) shape[axis] = 1;
  return x * dropout(call.frame, full(call.graph(), shape, 1, x.type().dtype),
                     call.flag("train") ? call.real("p", 0.5) : 0);
}

}  // namespace

OperatorRows random_operators() {
  return {
      {"rand rand_like uniform", aten_rand},
      {"randn randn_like normal", aten_randn},
      {"bernoulli", bernoulli([](const Call& call) { return call.self(); })},
      {"bernoulli.Tensor", bernoulli([](const Call& call) { return call.tensor("p"); })},
      {"bernoulli.float bernoulli.p",
       bernoulli([](const Call& call) { return full(call.graph(), {}, call.real("p", 0.5), DType::f32); })},
      {"dropout", aten_dropout},
      {"feature_dropout", aten_feature_dropout},
  };
}

}  // namespace trainer::exported
