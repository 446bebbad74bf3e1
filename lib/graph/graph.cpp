#include "graph/graph.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace trainer::graph {

const TensorType& Value::type() const { return graph_->type(id_); }

std::string_view Node::name() const {
  return std::visit([](const auto& kind) { return kind.name; }, op);
}

bool Node::overwrites_input() const {
  return std::visit(
      []<class Kind>(const Kind&) {
        return requires { requires Kind::overwrites_input; };
      },
      op);
}

Values Graph::add(Op op, const Values& inputs) {
  Node node{.op = std::move(op), .stage = stage_};
  Types input_types;
  for (const Value& input : inputs) {
    node.inputs.push_back(input.id());
    input_types.push_back(input.type());
  }
  Values outputs;
  for (TensorType& type : std::visit([&](const auto& kind) { return kind.infer(input_types); }, node.op)) {
    element_count(type.shape);  // Refuses an absurd size where it arises.
    node.outputs.push_back(types_.size());
    outputs.emplace_back(*this, types_.size());
    types_.push_back(std::move(type));
  }
  nodes_.push_back(std::move(node));
  return outputs;
}

std::vector<int> Graph::use_counts() const {
  std::vector<int> counts(value_count());
  for (const Node& node : nodes_) {
    for (const ValueId input : node.inputs) ++counts[input];
  }
  return counts;
}

std::vector<size_t> Graph::producers() const {
  std::vector<size_t> indices(value_count());
  for (size_t index = 0; index < nodes_.size(); ++index) {
    for (const ValueId output : nodes_[index].outputs) indices[output] = index;
  }
  return indices;
}

std::vector<bool> Graph::ancestors(ValueId root) const {
  std::vector<bool> found(value_count());
  found[root] = true;
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    if (std::none_of(node->outputs.begin(), node->outputs.end(), [&](ValueId id) { return found[id]; }))
      continue;
    for (const ValueId input : node->inputs) found[input] = true;
  }
  return found;
}

std::string listing(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes()) {
    Strings inputs;
    Strings outputs;
    for (const ValueId id : node.inputs) inputs.push_back(fmt::format("%{}", id));
    for (const ValueId id : node.outputs)
      outputs.push_back(fmt::format("%{}: {}", id, to_string(graph.type(id).shape)));
    text +=
        fmt::format("{}{}{}({})\n", join(outputs), outputs.empty() ? "" : " = ", node.name(), join(inputs));
  }
  return text;
}

Value emit(Op op, const Values& inputs) { return inputs[0].graph().add(std::move(op), inputs)[0]; }

Value reshape(Value x, const Shape& shape) { return x.shape() == shape ? x : emit(Reshape{shape}, {x}); }

Value sum_to(Value x, const Shape& shape) { return x.shape() == shape ? x : emit(SumTo{shape}, {x}); }

Value cast(Value x, DType dtype) {
  if (x.type().dtype == dtype) return x;
  return emit(Cast{dtype}, {is_half(dtype) && is_half(x.type().dtype) ? emit(Cast{}, {x}) : x});
}

Values promote(Values values) {
  const auto differ = [](Value a, Value b) { return a.type().dtype != b.type().dtype; };
  if (std::adjacent_find(values.begin(), values.end(), differ) == values.end()) return values;
  for (Value& value : values) value = cast(value, DType::f32);
  return values;
}

Value operator+(Value a, Value b) { return emit(Binary{Binary::Kind::add}, {a, b}); }

Value operator*(Value a, Value b) { return emit(Binary{Binary::Kind::multiply}, {a, b}); }

}  // namespace trainer::graph
