#include <cmath>

#include "exported/operators.hpp"
#include "nn/functional.hpp"
#include "nn/lora.hpp"

namespace trainer::exported {
namespace {

Operator product_of(std::string_view second) {
  return [second](const Call& call) { return matmul(call.frame.scope, call.self(), call.tensor(second)); };
}

/// beta * self + alpha * first @ second
Operator added_product(std::string_view first, std::string_view second) {
  return [=](const Call& call) {
    const auto scaled = [&](Value x, std::string_view key) {
      return call.real(key, 1) == 1 ? x : x * static_cast<float>(call.real(key, 1));
    };
    const Value product = scaled(matmul(call.frame.scope, call.tensor(first), call.tensor(second)), "alpha");
    return call.real("beta", 1) == 0 ? product
                                     : cast(scaled(call.self(), "beta") + product, product.type().dtype);
  };
}

/// Under LoRA, the module whose weight this argument is. Tied weights have none, since no adapter could be
/// merged into just one of them.
std::optional<std::string> adaptable_module(const Call& call, std::string_view key) {
  if (call.frame.scope.lora() == nullptr) return std::nullopt;
  const std::vector<ExportedProgram::State>& all = call.frame.program.state;
  const auto weight = std::ranges::find(all, call.traced(key)->origin().state, &ExportedProgram::State::name);
  if (weight == all.end() || !weight->is_parameter || !("." + weight->name).ends_with(".weight") ||
      std::get<TracedTensor::Pointer>(call.frame.binding(weight->value)) != call.traced(key) ||
      std::ranges::count(all, weight->name, &ExportedProgram::State::tied_to) > 0)
    return std::nullopt;
  const size_t dot = weight->name.rfind('.');
  return dot == std::string::npos ? "" : weight->name.substr(0, dot);
}

Value aten_linear(const Call& call) {
  const nn::Scope& scope = call.frame.scope;
  if (const auto module = adaptable_module(call, "weight"))
    return nn::adapted_linear(scope, *module, call.self(), call.tensor("weight"),
                              call.optional_tensor("bias"));
  return nn::apply_linear(scope, call.self(), call.tensor("weight"), call.optional_tensor("bias"));
}

/// This is how GPT-2 applies its weights.
Results aten_addmm(const Call& call) {
  const auto module = adaptable_module(call, "mat2");
  if (!module || rank_of(call.self()) != 1 || call.real("alpha", 1) != 1 || call.real("beta", 1) != 1)
    return added_product("mat1", "mat2")(call);
  return nn::adapted_linear(call.frame.scope, *module, call.tensor("mat1"), call.tensor("mat2"), call.self(),
                            true);
}

/// Repeats each head of the keys or values for its group of query heads.
Value for_each_query_head(Value x, Value query) {
  const size_t heads = axis_of(-3, rank_of(x));
  Shape shape = unsqueeze(x, heads + 1).shape();
  shape[heads + 1] = query.shape()[axis_of(-3, rank_of(query))] / std::max<int64_t>(shape[heads], 1);
  return flatten(expand(unsqueeze(x, heads + 1), shape), heads, heads + 2);
}

/// The fused op saves the memory of the scores. In half precision plain products are faster, since a GPU
/// runs those on its tensor cores.
bool suits_fused_attention(const Call& call, const Shape& query, const Shape& key, const Shape& value) {
  const nn::Scope& scope = call.frame.scope;
  return scope.trace().mode.optimize && scope.is_training() && scope.precision() == graph::Precision::fp32 &&
         !call.has("attn_mask") && call.real("dropout_p", 0) == 0 && query.size() == 4 && query == key &&
         query == value && element_count(without_batch(query)) > 0 &&
         query[3] <= graph::Attention::max_head_size;
}

Value fused_attention(const graph::Attention& op, Values operands) {
  graph::Graph& graph = operands[0].graph();
  const Shape shape = operands[0].shape();
  for (Value& operand : operands) operand = permute(cast(operand, DType::f32), {0, 2, 1, 3});
  operands.push_back(zeros(graph, {{shape[0], shape[2]}, DType::i64}));
  operands.push_back(zeros(graph, {{1}, DType::i64}));
  return permute(emit(op, operands), {0, 2, 1, 3});
}

Value aten_attention(const Call& call) {
  const Value query = call.tensor("query");
  Value key = call.tensor("key");
  Value value = call.tensor("value");
  require(rank_of(query) >= 2 && rank_of(key) >= 2, "it needs sequences");
  if (call.flag("enable_gqa")) {
    key = for_each_query_head(key, query);
    value = for_each_query_head(value, query);
  }
  const auto scale =
      static_cast<float>(call.real("scale", 1 / std::sqrt(static_cast<double>(query.shape().back()))));
  if (suits_fused_attention(call, query.shape(), key.shape(), value.shape())) {
    // Its dropout of 0 still takes a stream, so that later ones draw the same masks either way.
    ++call.frame.scope.trace().dropout_streams;
    return fused_attention({scale, call.flag("is_causal")}, {query, key, value});
  }
  Value scores = matmul(call.frame.scope, query * scale, transpose(key, rank_of(key) - 2, rank_of(key) - 1));
  const size_t last = rank_of(scores) - 1;

  std::optional<Value> visible = call.optional_tensor("attn_mask");
  if (visible && visible->type().dtype != DType::boolean) {
    scores = scores + *visible;
    visible = binary(Binary::lt, full(call.graph(), {}, minus_infinity, DType::f32), *visible);
  }
  if (call.flag("is_causal"))
    visible = binary(Binary::le, arange(call.graph(), scores.shape()[last], 1, 2),
                     arange(call.graph(), scores.shape()[last - 1], 0, 2));
  if (visible)
    scores =
        where(*visible, scores, full(call.graph(), {}, std::numeric_limits<float>::lowest(), DType::f32));
  Value weights = graph::softmax(scores, last);
  // As in PyTorch, a query that may see nothing gets zeros.
  if (visible) weights = weights * cast(*visible, weights.type().dtype);
  return matmul(call.frame.scope, dropout(call.frame, weights, call.real("dropout_p", 0)), value);
}

/// A tensor whose axes are named by letters.
struct Labelled {
  Value value;
  std::string letters;

  bool has(char letter) const { return letters.find(letter) != std::string::npos; }

  /// With the axes in this order. The others are summed.
  Value arranged(const std::string& wanted) const {
    Axes dims;
    for (const char letter : wanted) dims.push_back(letters.find(letter));
    Axes summed;
    for (size_t axis = 0; axis < letters.size(); ++axis) {
      if (wanted.find(letters[axis]) != std::string::npos) continue;
      summed.push_back(dims.size());
      dims.push_back(axis);
    }
    const Value ordered = permute(value, dims);
    return summed.empty() ? ordered : squeeze(reduce(Reduce::sum, ordered, summed), summed);
  }
};

/// One batched product. `needed` are the letters that must remain.
Labelled contract(const nn::Scope& scope, const Labelled& a, const Labelled& b, const Labelled& needed) {
  std::string batch;
  std::string inner;
  std::string rows;
  std::string columns;
  for (const char letter : a.letters) {
    if (b.has(letter)) (needed.has(letter) ? batch : inner) += letter;
    if (!b.has(letter) && needed.has(letter)) rows += letter;
  }
  for (const char letter : b.letters) {
    if (!a.has(letter) && needed.has(letter)) columns += letter;
  }
  const Value left = a.arranged(batch + rows + inner);
  const Value right = b.arranged(batch + inner + columns);
  const auto as_matrices = [&](Value x, size_t row_axes) {
    return flatten(flatten(x, batch.size() + row_axes, rank_of(x)), batch.size(), batch.size() + row_axes);
  };
  const Value product = matmul(scope, as_matrices(left, rows.size()), as_matrices(right, inner.size()));
  Shape shape(product.shape().begin(), product.shape().end() - 2);
  for (const char letter : rows) shape.push_back(a.value.shape()[a.letters.find(letter)]);
  for (const char letter : columns) shape.push_back(b.value.shape()[b.letters.find(letter)]);
  return {reshape(product, shape), batch + rows + columns};
}

/// An ellipsis becomes digits, counted from its last axis.
std::string without_ellipsis(std::string letters, size_t rank) {
  const size_t at = letters.find("...");
  if (at != std::string::npos && rank + 3 >= letters.size() && rank + 3 - letters.size() <= 10)
    letters.replace(at, 3, std::string("9876543210").substr(10 - (rank + 3 - letters.size())));
  require(letters.size() == rank && std::set(letters.begin(), letters.end()).size() == rank,
          "each tensor needs a different letter for each axis");
  return letters;
}

Value aten_einsum(const Call& call) {
  std::string equation = call.text("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const Strings terms = split(equation.substr(0, arrow), ',');
  const Values tensors = call.tensors("tensors");
  require(arrow != std::string::npos && terms.size() == tensors.size(),
          "its equation must name its result, after ->");
  const std::string result =
      without_ellipsis(equation.substr(arrow + 2), call.recorded_result().shape.size());
  std::vector<Labelled> operands;
  operands.reserve(terms.size());
  for (size_t i = 0; i < terms.size(); ++i)
    operands.push_back({tensors[i], without_ellipsis(terms[i], rank_of(tensors[i]))});
  Labelled product = operands[0];
  for (size_t i = 1; i < operands.size(); ++i) {
    Labelled needed{{}, result};
    for (size_t later = i + 1; later < operands.size(); ++later) needed.letters += operands[later].letters;
    product = contract(call.frame.scope, product, operands[i], needed);
  }
  return product.arranged(result);
}

}  // namespace

OperatorRows product_operators() {
  return {
      {"linear", aten_linear},
      {"matmul", product_of("other")},
      {"mv", product_of("vec")},
      {"mm bmm", product_of("mat2")},
      {"addmm", aten_addmm},
      {"baddbmm", added_product("batch1", "batch2")},
      {"outer",
       [](const Call& call) {
         return unsqueeze(call.self(), axis_of(0, rank_of(call.self())) + 1) * call.tensor("vec2");
       }},
      {"scaled_dot_product_attention", aten_attention},
      {"einsum", aten_einsum},
  };
}

}  // namespace trainer::exported
