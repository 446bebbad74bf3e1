#include "graph/autodiff.hpp"

namespace trainer::graph {
namespace {

/// Attention in plain ops, with the heads as a batch axis and all in fp32.
struct PlainAttention {
  PlainAttention(const Attention& op, const Values& in)
      : heads(in[0].shape()[2]), queries(by_head(in[0])), keys(by_head(in[1])), values(by_head(in[2])) {
    constexpr float far_below = -1e30F;
    const Value is_hidden = -cast(find_visible(op, in), DType::f32) + 1;
    scores = emit(MatMul{.transpose_b = true}, {queries, keys}) * op.scale + is_hidden * far_below;
    if (op.dropout.p == 0) return;
    const Shape& shape = scores.shape();
    const Value draws = emit(
        Uniform{shape[0], element_count(without_batch(shape)), op.dropout.seed, op.dropout.stream}, {in[5]});
    const Value is_kept = binary(Binary::Kind::le, full(scores.graph(), {}, op.dropout.p, DType::f32), draws);
    kept = reshape(cast(is_kept, DType::f32) * op.dropout.gain(), shape);
  }

  Value by_head(Value x) const {
    const Shape& shape = x.shape();
    const Value apart =
        reshape(permute(cast(x, DType::f32), {0, 2, 1, 3}), {shape[0], shape[2], 1, shape[1], shape[3]});
    return reshape(expand(apart, {shape[0], shape[2], heads / shape[2], shape[1], shape[3]}),
                   {shape[0], heads, shape[1], shape[3]});
  }

  /// The reverse, with the heads that share one summed.
  Value in_type(Value x, const TensorType& type) const {
    const Shape& shape = type.shape;
    const Value apart = reshape(x, {shape[0], shape[2], heads / shape[2], shape[1], shape[3]});
    const Value summed =
        reshape(sum_to(apart, {shape[0], shape[2], 1, shape[1], shape[3]}), permuted(shape, {0, 2, 1, 3}));
    return cast(permute(summed, {0, 2, 1, 3}), type.dtype);
  }

  static Value find_visible(const Attention& op, const Values& in) {
    Graph& graph = in[0].graph();
    const Value segments = reshape(in[3], {in[3].shape()[0], 1, 1, in[3].shape()[1]});
    const Value key = arange(graph, in[1].shape()[1], 3, 4);
    const Value query = arange(graph, in[0].shape()[1], 2, 4) + in[4];
    const Value own = reduce(Reduce::Kind::sum, segments * binary(Binary::Kind::eq, key, query), {3});
    const Value is_near = binary(Binary::Kind::eq, segments, own);
    return op.is_causal ? binary(Binary::Kind::logical_and, is_near, binary(Binary::Kind::le, key, query))
                        : is_near;
  }

  Value dropped(Value x) const { return kept ? x * *kept : x; }

  int64_t heads;
  Value queries;
  Value keys;
  Value values;
  Value scores;
  std::optional<Value> kept;
};

}  // namespace

Types Attention::infer(const Types& in) const {
  const Shape& q = in[0].shape;
  const Shape& k = in[1].shape;
  require(q.size() == 4 && k.size() == 4 && k == in[2].shape && q[0] == k[0] && q[1] <= k[1] &&
              q[3] == k[3] && k[2] > 0 && q[2] % k[2] == 0,
          "queries of {} do not fit keys of {}", to_string(q), to_string(k));
  require(in[3].shape == Shape{k[0], k[1]} && in[3].dtype == DType::i64,
          "its attention mask is {}, but its tokens are {}x{}", to_string(in[3].shape), k[0], k[1]);
  require(q[3] <= max_head_size, "a head of {} is over the limit of {}", q[3], max_head_size);
  require(in.size() == (dropout.p > 0 ? 6 : 5), "dropout needs a position");
  require_one_dtype(in[0], in[1]);
  require_one_dtype(in[0], in[2]);
  return {in[0], {{q[0], q[2], q[1]}}};
}

Values Attention::decompose(const Values& in) const {
  const PlainAttention plain(*this, in);
  const Value log_sums = log_sum_exp(plain.scores, 3);
  const Value weights = unary(Unary::Kind::exp, plain.scores - log_sums);
  const Value y = emit(MatMul{}, {plain.dropped(weights), plain.values});
  return {plain.in_type(y, in[0].type()), reshape(log_sums, {y.shape()[0], y.shape()[1], y.shape()[2]})};
}

void Attention::gradient(Backward& b) const {
  Values operands{b.gradient(), b.output(0), b.output(1)};
  for (size_t i = 0; i < b.input_count(); ++i) operands.push_back(b.input(i));
  const Values gradients = operands[0].graph().add(AttentionGrad{*this}, operands);
  for (size_t i = 0; i < gradients.size(); ++i) b.give(i, gradients[i]);
}

Values AttentionGrad::decompose(const Values& in) const {
  const PlainAttention plain(forward, {in.begin() + first_forward_input, in.end()});
  const Value dy = plain.by_head(in[0]);
  Shape per_query = in[2].shape();
  per_query.push_back(1);
  const Value weights = unary(Unary::Kind::exp, plain.scores - reshape(in[2], per_query));
  const Value mean = reduce(Reduce::Kind::sum, dy * plain.by_head(in[1]), {3});
  const Value of_weights = plain.dropped(emit(MatMul{.transpose_b = true}, {dy, plain.values}));
  const Value of_scores = weights * (of_weights - mean) * forward.scale;
  return {plain.in_type(emit(MatMul{}, {of_scores, plain.keys}), in[3].type()),
          plain.in_type(emit(MatMul{.transpose_a = true}, {of_scores, plain.queries}), in[4].type()),
          plain.in_type(emit(MatMul{.transpose_a = true}, {plain.dropped(weights), dy}), in[5].type())};
}

Types Rotary::infer(const Types& in) {
  const Shape& x = in[0].shape;
  require(x.size() == 4 && x[3] % 2 == 0 && in[1].shape == Shape{x[0], x[1], 1, x[3] / 2} && in[1] == in[2],
          "angles of {} do not fit heads of {}", to_string(in[1].shape), to_string(x));
  return {in[0]};
}

Values Rotary::decompose(const Values& in) const {
  const int64_t half = in[1].shape()[3];
  const Value first = emit(Slice{3, 0, half}, {in[0]});
  const Value second = emit(Slice{3, half, half}, {in[0]});
  const Value sin = in[2] * direction;
  return {cast(concat({first * in[1] - second * sin, second * in[1] + first * sin}, 3), in[0].type().dtype)};
}

void Rotary::gradient(Backward& b) const {
  b.give(0, emit(Rotary{-direction}, {b.gradient(), b.input(1), b.input(2)}));
}

Types AppendToCache::infer(const Types& in) {
  Shape shape = in[1].shape;
  shape.at(1) = in[0].shape.at(1);
  require(shape == in[0].shape, "{} does not fit a cache of {}", to_string(in[1].shape),
          to_string(in[0].shape));
  require_one_dtype(in[0], in[1]);
  return {};
}

}  // namespace trainer::graph
