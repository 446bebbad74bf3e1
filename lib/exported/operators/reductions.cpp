#include "base/contains.hpp"
#include "exported/operators.hpp"

namespace trainer::exported {
namespace {

/// Those in `dim`, or else all.
Axes reduced_axes(const Call& call) {
  const size_t rank = rank_of(call.self());
  Axes axes;
  for (const int64_t dim : call.integers("dim")) {
    if (!contains(axes, axis_of(dim, rank))) axes.push_back(axis_of(dim, rank));
  }
  return axes.empty() ? all_axes(rank) : axes;
}

/// `function` keeps the axes, and `keepdim` then decides.
Operator reduction(Value (*function)(const Call& call, Value x, const Axes& axes)) {
  return [function](const Call& call) {
    const Axes axes = reduced_axes(call);
    const Value result = cast(function(call, call.self(), axes), call.recorded_result().dtype);
    return call.flag("keepdim") ? result : squeeze(result, axes);
  };
}

template <Reduce kind>
Value reduce_row(const Call& /*call*/, Value x, const Axes& axes) {
  return reduce(kind, x, axes);
}

Value variance(const Call& call, Value x, const Axes& axes) {
  const Value centered = x - reduce(Reduce::mean, x, axes);
  const double correction = call.real("correction", call.flag("unbiased", true) ? 1 : 0);
  const auto count = static_cast<double>(element_count(permuted(x.shape(), axes)));
  return reduce(Reduce::sum, centered * centered, axes) * static_cast<float>(1 / (count - correction));
}

Value vector_norm(const Call& call, Value x, const Axes& axes) {
  const double order = call.real("ord", call.real("p", 2));
  require(order == 1 || order == 2, "only the norms of order 1 and 2 are supported");
  return order == 1 ? reduce(Reduce::sum, unary(Unary::abs, x), axes) : l2_norm(x, axes);
}

Value vector_or_frobenius_norm(const Call& call, Value x, const Axes& axes) {
  require(axes.size() == 1 || !call.has("ord"), "of matrices, only the Frobenius norm is supported");
  return vector_norm(call, x, axes);
}

Value aten_cosine_similarity(const Call& call) {
  const Shape shape = broadcast_shape(call.tensor("x1").shape(), call.tensor("x2").shape());
  const Axes axes{axis_of(call.integer("dim", 1), shape.size())};
  const auto direction = [&](std::string_view key) {
    const Value x = expand(call.tensor(key), shape);
    return x / unary(Unary::clamp_min, l2_norm(x, axes), static_cast<float>(call.real("eps", 1e-8)));
  };
  const Value first = direction("x1");
  return squeeze(reduce(Reduce::sum, first * direction("x2"), axes), axes);
}

Value aten_pairwise_distance(const Call& call) {
  const Value difference = call.tensor("x1") - call.tensor("x2") + static_cast<float>(call.real("eps", 1e-6));
  const Axes axes{axis_of(-1, rank_of(difference))};
  const Value distance = vector_norm(call, difference, axes);
  return call.flag("keepdim") ? distance : squeeze(distance, axes);
}

Value log_sum_exp(const Call& /*call*/, Value x, const Axes& axes) {
  const Value max = detach(reduce(Reduce::amax, x, axes));
  return max + unary(Unary::log, reduce(Reduce::sum, unary(Unary::exp, x - max), axes));
}

/// The maxima or minima along `dim`, and the first position of each. Only that position gets the gradient.
Operator extreme_with_position(Reduce kind, bool gives_values) {
  return [=](const Call& call) {
    const Value x = call.self();
    const size_t axis = axis_of(call.integer("dim"), rank_of(x));
    const Value positions = arange(call.graph(), x.shape()[axis], axis, rank_of(x));
    const Value past_end = full(call.graph(), {}, static_cast<double>(x.shape()[axis]), DType::i64);
    const Value first = reduce(
        Reduce::amin, where(binary(Binary::eq, x, reduce(kind, x, {axis})), positions, past_end), {axis});
    Values results{first};
    if (gives_values) {
      const Value picked =
          binary(Binary::masked, x, cast(binary(Binary::eq, positions, first), x.type().dtype));
      results.insert(results.begin(), cast(reduce(Reduce::sum, picked, {axis}), x.type().dtype));
    }
    for (Value& result : results) result = call.flag("keepdim") ? result : squeeze(result, {axis});
    return Results(results);
  };
}

/// A product with a triangle of ones, in fp32 whatever the model's precision, since it often counts
/// positions.
Value aten_cumsum(const Call& call) {
  const size_t axis = axis_of(call.integer("dim"), rank_of(call.self()));
  const size_t last = rank_of(call.self()) - 1;
  const Value x = move_axis(cast(call.self(), DType::f32), axis, last);
  const int64_t count = x.shape()[last];
  const Value triangle = cast(
      binary(Binary::le, arange(call.graph(), count, 0, 2), arange(call.graph(), count, 1, 2)), DType::f32);
  const Value sums = reshape(emit(graph::MatMul{}, {flatten(x, 0, last), triangle}), x.shape());
  return cast(move_axis(sums, last, axis), call.recorded_result().dtype);
}

/// A spread, and then the mean.
Operator with_mean(const Operator& spread) {
  return [spread](const Call& call) {
    Results results = spread(call);
    results.push_back(reduction(reduce_row<Reduce::mean>)(call)[0]);
    return results;
  };
}

Value deviation(const Call& call, Value x, const Axes& axes) {
  return root_of_squares(variance(call, x, axes));
}

Value softmax_input(const Call& call) {
  return call.has("dtype") ? cast(call.self(), DType::f32) : call.self();
}

}  // namespace

OperatorRows reduction_operators() {
  return {
      {"sum sum.dim_IntList", reduction(reduce_row<Reduce::sum>)},
      {"mean mean.dim", reduction(reduce_row<Reduce::mean>)},
      {"amax max", reduction(reduce_row<Reduce::amax>)},
      {"amin min", reduction(reduce_row<Reduce::amin>)},
      {"any any.dim any.dims", reduction([](const Call& /*call*/, Value x, const Axes& axes) {
         return reduce(Reduce::sum, cast(x, DType::boolean), axes);
       })},
      {"all all.dim all.dims", reduction([](const Call& /*call*/, Value x, const Axes& axes) {
         return logical_not(reduce(Reduce::sum, logical_not(x), axes));
       })},
      {"var var.dim var.correction", reduction(variance)},
      {"std std.dim std.correction", reduction(deviation)},
      {"var_mean var_mean.dim var_mean.correction", with_mean(reduction(variance))},
      {"std_mean std_mean.dim std_mean.correction", with_mean(reduction(deviation))},
      {"linalg_vector_norm norm.ScalarOpt_dim", reduction(vector_norm)},
      {"linalg_norm", reduction(vector_or_frobenius_norm)},
      {"cosine_similarity", aten_cosine_similarity},
      {"pairwise_distance", aten_pairwise_distance},
      {"logsumexp", reduction(log_sum_exp)},
      {"max.dim", extreme_with_position(Reduce::amax, true)},
      {"min.dim", extreme_with_position(Reduce::amin, true)},
      {"argmax", extreme_with_position(Reduce::amax, false)},
      {"argmin", extreme_with_position(Reduce::amin, false)},
      {"cumsum", aten_cumsum},
      {"softmax.int _softmax",
       [](const Call& call) {
         return graph::softmax(softmax_input(call), axis_of(call.integer("dim"), rank_of(call.self())));
       }},
      {"log_softmax.int _log_softmax", in_fp32([](const Call& call) {
         return log_softmax(call.self(), axis_of(call.integer("dim"), rank_of(call.self())));
       })},
  };
}

}  // namespace trainer::exported
