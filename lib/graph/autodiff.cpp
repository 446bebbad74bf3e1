#include "graph/autodiff.hpp"

#include <algorithm>
#include <map>

namespace trainer::graph {
namespace {

bool passes_gradient(const Graph& graph, const Node& node, ValueId output) {
  return node.as<Detach>() == nullptr && is_floating(graph.type(output).dtype);
}

/// For each value, whether a gradient can flow from it to one of `sources`.
std::vector<bool> descendants(const Graph& graph, const Values& sources) {
  std::vector<bool> found(graph.value_count());
  for (const Value& source : sources) found[source.id()] = true;
  for (const Node& node : graph.nodes()) {
    if (std::none_of(node.inputs.begin(), node.inputs.end(), [&](ValueId id) { return found[id]; })) continue;
    for (const ValueId output : node.outputs) found[output] = passes_gradient(graph, node, output);
  }
  return found;
}

template <class Kind>
void apply_rule(const Kind& op, Backward& backward) {
  if constexpr (requires { op.gradient(backward); }) {
    op.gradient(backward);
  } else {
    throw std::logic_error(fmt::format("{} has no gradient rule", op.name));
  }
}

}  // namespace

void Backward::give(size_t input_index, Value contribution) {
  const ValueId id = node_.inputs[input_index];
  if (!wanted_[id]) return;
  contribution = cast(contribution, graph_.type(id).dtype);
  gradients_[id] = gradients_[id] ? contribution + *gradients_[id] : contribution;
}

std::vector<bool> reached_by_gradient(Value root) {
  const Graph& graph = root.graph();
  std::vector<bool> reached(graph.value_count());
  reached[root.id()] = true;
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    const auto passes = [&](ValueId id) { return reached[id] && passes_gradient(graph, *node, id); };
    if (std::none_of(node->outputs.begin(), node->outputs.end(), passes)) continue;
    for (const ValueId input : node->inputs) reached[input] = true;
  }
  return reached;
}

void differentiate(Value root, Value seed, const Values& sources,
                   const std::function<void(size_t, Value)>& on_ready) {
  Graph& graph = root.graph();
  graph.begin_stage(Stage::backward);
  const std::vector<bool> wanted = descendants(graph, sources);
  std::map<ValueId, size_t> source_indices;
  for (size_t index = 0; index < sources.size(); ++index) source_indices[sources[index].id()] = index;
  std::vector<std::optional<Value>> gradients(graph.value_count());
  if (wanted[root.id()]) gradients[root.id()] = seed;

  for (size_t index = graph.nodes().size(); index-- > 0;) {
    const Node node = graph.nodes()[index];  // A copy, because gradient rules add nodes.
    const auto has_gradient = [&](ValueId id) { return gradients[id].has_value(); };
    if (std::none_of(node.outputs.begin(), node.outputs.end(), has_gradient)) continue;
    graph.enter_scope(node.scope);
    Backward backward(graph, node, gradients, wanted);
    if (const auto source = source_indices.find(node.outputs[0]); source != source_indices.end()) {
      on_ready(source->second, backward.gradient());
    } else {
      std::visit([&](const auto& op) { apply_rule(op, backward); }, node.op);
    }
  }
  graph.enter_scope("");
}

}  // namespace trainer::graph
