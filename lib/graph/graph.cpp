#include "graph/graph.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "graph/functional.hpp"

namespace trainer::graph {
namespace {

std::string describe(const TensorType& type) {
  if (type.layout.is_row_major()) return to_string(type.shape);
  return fmt::format("{} in order {}", to_string(type.shape), fmt::join(type.layout.order(type.rank()), ","));
}

}  // namespace

const TensorType& Value::type() const { return graph_->type(id_); }

std::string Node::name() const {
  return std::visit(
      []<class Kind>(const Kind& kind) {
        if constexpr (requires { row_of(kind.kind); }) {
          return std::string(row_of(kind.kind).name);
        } else if constexpr (requires { row_of(kind.forward.kind); }) {
          return fmt::format("{}_grad", row_of(kind.forward.kind).name);
        } else if constexpr (requires { kind.step_names(); }) {
          return kind.step_names();
        } else {
          return std::string(Kind::name);
        }
      },
      op);
}

bool Node::is_view() const {
  return std::visit([]<class Kind>(const Kind&) { return View<Kind>; }, op);
}

bool Node::overwrites_input() const {
  return std::visit(
      []<class Kind>(const Kind&) {
        return requires { requires Kind::overwrites_input; };
      },
      op);
}

bool Node::sums_over_inputs() const {
  return std::visit(
      []<class Kind>(const Kind&) {
        return requires { requires Kind::sums_over_inputs; };
      },
      op);
}

size_t Node::required_outputs() const {
  return std::visit(
      [this]<class Kind>(const Kind&) {
        if constexpr (requires { Kind::required_outputs; }) {
          return Kind::required_outputs;
        } else {
          return outputs.size();
        }
      },
      op);
}

Writes Node::writes() const {
  return std::visit(
      [this](const auto& kind) {
        if constexpr (requires { kind.writes(0); }) {
          return kind.writes(inputs.size());
        } else {
          if (outputs.empty()) throw std::logic_error(fmt::format("{} must declare what it writes", name()));
          return Writes();
        }
      },
      op);
}

void Graph::continue_from(const Node& node) {
  stage_ = node.stage;
  scope_ = node.scope;
}

Values Graph::add(Op op, const Values& inputs) {
  Node node{.op = std::move(op), .stage = stage_, .scope = scope_};
  Types input_types;
  for (const Value& input : inputs) {
    node.inputs.push_back(input.id());
    input_types.push_back(input.type());
  }
  Values outputs;
  for (TensorType& type : std::visit([&](const auto& kind) { return kind.infer(input_types); }, node.op)) {
    require(std::none_of(type.shape.begin(), type.shape.end(), [](int64_t size) { return size < 0; }),
            "{} is no shape", to_string(type.shape));
    element_count(type.shape);  // Throws on an absurd size here, where the op that caused it is known.
    node.outputs.push_back(types_.size());
    outputs.emplace_back(*this, types_.size());
    types_.push_back(std::move(type));
  }
  nodes_.push_back(std::move(node));
  return outputs;
}

void Graph::store(const Variable& variable, Value value, bool accumulate) {
  add(Store{variable, accumulate}, {reshape(value, variable.type.shape)});
}

Types Graph::types(const ValueIds& ids) const {
  Types found;
  for (const ValueId id : ids) found.push_back(types_[id]);
  return found;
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

std::vector<bool> Graph::ancestors(const ValueIds& roots) const {
  std::vector<bool> found(value_count());
  for (const ValueId root : roots) found[root] = true;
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
      outputs.push_back(fmt::format("%{}: {}", id, describe(graph.type(id))));
    text += fmt::format("{}{}{}({}){}\n", join(outputs), outputs.empty() ? "" : " = ", node.name(),
                        join(inputs), node.scope.empty() ? "" : "  # " + node.scope);
  }
  return text;
}

Value emit(Op op, const Values& inputs) { return inputs[0].graph().add(std::move(op), inputs)[0]; }

}  // namespace trainer::graph
