#include "nn/transformer.hpp"

#include <cmath>

#include "data/text/inputs.hpp"
#include "nn/lora.hpp"
#include "nn/reference.hpp"

namespace trainer::nn {
namespace {

std::optional<Value> find_named_input(const Trace& trace, std::string_view name) {
  for (const auto& [known, value] : trace.inputs) {
    if (known == name) return value;
  }
  return std::nullopt;
}

Value token_ids(const Trace& trace, const Values& inputs) {
  const std::optional<Value> ids =
      inputs.empty() ? find_named_input(trace, data::input_ids) : only_input(inputs);
  graph::require(ids.has_value(), "it takes {}, but the data's inputs are {}", data::input_ids,
                 join(input_names(trace)));
  graph::require(ids->type().rank() == 2 && ids->type().dtype == DType::i64,
                 "it takes token ids, as N x length, but gets {} {}", to_string(ids->shape()),
                 is_floating(ids->type().dtype) ? "floats" : "integers");
  return *ids;
}

}  // namespace

graph::Variable KeyValueCache::of(const std::string& name, TensorType like) {
  like.shape[1] = capacity;
  if (!variables_.contains(name)) variables_[name] = storage_.add(buffer_, like);
  return variables_.at(name);
}

Sequences Sequences::whole(graph::Graph& graph, int64_t rows, int64_t length) {
  return {full(graph, {rows, length}, 1, DType::i64), expand(arange(graph, length), {rows, length})};
}

void Sequences::rotate_by(const std::vector<float>& frequencies) {
  const Value steps =
      graph::reshape(cast(positions, DType::f32), {positions.shape()[0], positions.shape()[1], 1, 1});
  const Value angles = steps * constant(positions.graph(), {std::ssize(frequencies)},
                                        {frequencies.begin(), frequencies.end()}, DType::f32);
  rotation = {unary(graph::Unary::Kind::cos, angles), unary(graph::Unary::Kind::sin, angles)};
}

Tokens::Tokens(const Scope& scope, const Values& inputs) : ids(token_ids(scope.trace(), inputs)) {
  Trace& trace = scope.trace();
  const auto given_or = [&](std::string_view name, Value fallback) {
    const Value value = find_named_input(trace, name).value_or(fallback);
    graph::require(value.shape() == ids.shape(), "{} is {}, but its ids are {}", name,
                   to_string(value.shape()), to_string(ids.shape()));
    return cast(value, DType::i64);
  };
  const Sequences plain = whole(trace.graph, ids.shape()[0], ids.shape()[1]);
  segments = given_or(data::attention_mask, plain.segments);
  positions = given_or(data::position_ids, plain.positions);
  types = given_or(data::token_type_ids, zeros(trace.graph, {ids.shape(), DType::i64}));
}

Value Module::part(const std::string& name, const std::string& type,
                   const std::function<Value(const Module&)>& build) const {
  graph::Graph& graph = scope_.trace().graph;
  std::string outer = graph.enter_scope(dotted(scope_.path(), name));
  const Value output = build(*this / name);
  graph.enter_scope(std::move(outer));
  scope_.record(name, type, output);
  return output;
}

Value Module::parameter(const std::string& name, const TensorType& type) const {
  return scope_.parameter(name, Role::weight, type, {Initializer::Kind::normal, deviation_});
}

Value Module::projection(const std::string& name, Value x, int64_t outputs, bool has_bias,
                         bool is_transposed) const {
  return part(name, "linear", [&](const Module& own) {
    const int64_t inputs = x.shape().back();
    const Value weight =
        own.parameter("weight", {is_transposed ? Shape{inputs, outputs} : Shape{outputs, inputs}});
    const auto bias =
        has_bias ? std::optional(own.scope_.parameter("bias", Role::bias, {{outputs}}, {})) : std::nullopt;
    return adapted_linear(own.scope_, "", x, weight, bias, is_transposed);
  });
}

Value Module::linear(const std::string& name, Value x, int64_t outputs, bool has_bias) const {
  return projection(name, x, outputs, has_bias, false);
}

Value Module::transposed_linear(const std::string& name, Value x, int64_t outputs) const {
  return projection(name, x, outputs, true, true);
}

Value Module::embedding(const std::string& name, Value ids, int64_t rows, int64_t width,
                        int64_t padding_idx) const {
  return (scope_ / name).call(nn::embedding(rows, width, padding_idx, deviation_), {ids});
}

Value Module::position_embedding(const std::string& name, const Sequences& sequences, int64_t rows,
                                 int64_t width) const {
  const int64_t length = sequences.positions.shape()[1];
  graph::require(length <= rows, "it has positions for {} tokens, but gets {}; lower the data's max_length",
                 rows, length);
  return embedding(name, sequences.positions, rows, width);
}

Value Module::output_layer(const std::string& name, Value x, int64_t vocabulary,
                           const std::string& tied_to) const {
  return part(name, "linear", [&](const Module& own) {
    const Module owner = tied_to.empty() ? own : *this / tied_to;
    return adapted_output_layer(own.scope_, x, owner.parameter("weight", {{vocabulary, x.shape().back()}}));
  });
}

Value Module::layer_norm(const std::string& name, Value x, double eps) const {
  return (scope_ / name).call(nn::layer_norm(eps, Affine::weight_and_bias), {x});
}

Value Module::rms_norm(const std::string& name, Value x, double eps) const {
  return (scope_ / name).call(nn::rms_norm(eps, Affine::weight), {x});
}

Value Module::split_heads(Value x, int64_t heads) {
  const Shape& shape = x.shape();
  graph::require(shape[2] % heads == 0, "its width, {}, is not a multiple of its {} heads", shape[2], heads);
  return graph::reshape(x, {shape[0], shape[1], heads, shape[2] / heads});
}

Value Module::attend(const AttentionOptions& options, Value queries, Value keys, Value values,
                     const Sequences& sequences) const {
  Trace& trace = scope_.trace();
  graph::Graph& graph = trace.graph;
  const Shape shape = queries.shape();
  graph::require(options.heads % options.key_heads == 0,
                 "its {} heads are not a multiple of its {} key-value heads", options.heads,
                 options.key_heads);
  Values operands{queries, keys, values};
  for (size_t i = 0; i < operands.size(); ++i) {
    if (sequences.rotation && i < 2)
      operands[i] =
          emit(graph::Rotary{}, {operands[i], sequences.rotation->first, sequences.rotation->second});
    operands[i] = cast(operands[i], dtype_of(scope_.precision()));
  }
  if (KeyValueCache* cache = trace.mode.cache) {
    const Value offset = graph.load(cache->offset);
    for (const size_t i : {1, 2}) {
      const Value all = graph.load(cache->of(dotted(scope_.path(), std::to_string(i)), operands[i].type()));
      graph.add(graph::AppendToCache{}, {all, std::exchange(operands[i], all), offset});
    }
    operands.insert(operands.end(), {zeros(graph, {{shape[0], cache->capacity}, DType::i64}), offset});
  } else {
    operands.insert(operands.end(), {sequences.segments, zeros(graph, {{1}, DType::i64})});
  }
  const graph::Attention op{
      static_cast<float>(options.scale.value_or(1 / std::sqrt(static_cast<double>(shape[3])))),
      options.is_causal,
      {scope_.is_training() ? static_cast<float>(options.dropout) : 0, trace.mode.seed,
       trace.dropout_streams++}};
  if (op.dropout.p > 0) operands.push_back(graph.load(trace.mode.dropout_position));
  return graph::reshape(emit(op, operands), {shape[0], shape[1], shape[2] * shape[3]});
}

Value Module::self_attention(const std::array<std::string, 3>& names, Value x,
                             const AttentionOptions& options, const Sequences& sequences,
                             bool has_bias) const {
  Values parts;
  for (const std::string& name : names)
    parts.push_back(split_heads(linear(name, x, x.shape().back(), has_bias), options.heads));
  return attend(options, parts[0], parts[1], parts[2], sequences);
}

Value Module::feed_forward(const std::array<std::string, 2>& names, Value x, int64_t width,
                           graph::Unary activation) const {
  return linear(names[1], emit(activation, {linear(names[0], x, width)}), x.shape().back());
}

Value Module::pool(Value x, const Sequences& sequences, End end) const {
  using Kind = graph::Binary::Kind;
  graph::Graph& graph = x.graph();
  const int64_t samples = scope_.trace().mode.samples_per_row;
  const Shape shape = x.shape();
  if (samples == 0 && end == End::first)
    return graph::reshape(emit(graph::Slice{1, 0, 1}, {x}), {shape[0], shape[2]});
  const Value segments = graph::reshape(sequences.segments, {shape[0], 1, shape[1]});
  const Value number = arange(graph, std::max<int64_t>(samples, 1), 1, 3) + full(graph, {}, 1, DType::i64);
  const Value is_member = cast(binary(samples == 0 ? Kind::le : Kind::eq, number, segments), DType::f32);
  const Value index = cast(arange(graph, shape[1], 2, 3), DType::f32);
  const Value precedence = end == End::last ? index + 1 : -index + static_cast<float>(shape[1]);
  const Value chosen =
      binary(Kind::eq, precedence, reduce(graph::Reduce::Kind::amax, precedence * is_member, {2}));
  const Value pooled = emit(graph::MatMul{}, {cast(chosen, x.type().dtype), x});
  return samples == 0 ? graph::reshape(pooled, {shape[0], shape[2]}) : pooled;
}

Value Module::as_class_logits(Value x) { return x.type().rank() == 3 ? graph::permute(x, {0, 2, 1}) : x; }

}  // namespace trainer::nn
