#include "graph/autodiff.hpp"

#include <algorithm>
#include <map>

namespace trainer::graph {
namespace {

std::vector<bool> descendants(const Graph& graph, const Values& sources) {
  std::vector<bool> found(graph.value_count());
  for (const Value& source : sources) found[source.id()] = true;
  for (const Node& node : graph.nodes()) {
    if (std::none_of(node.inputs.begin(), node.inputs.end(), [&](ValueId id) { return found[id]; })) continue;
    for (const ValueId output : node.outputs) found[output] = true;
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
    const Node node = graph.nodes()[index];  // A copy: rules add nodes.
    for (size_t output = 1; output < node.outputs.size(); ++output) {
      if (gradients[node.outputs[output]])
        throw std::logic_error("only an op's first output can have a gradient");
    }
    if (node.outputs.empty() || !gradients[node.outputs[0]]) continue;
    Backward backward(graph, node, gradients, wanted);
    if (const auto source = source_indices.find(node.outputs[0]); source != source_indices.end()) {
      on_ready(source->second, backward.gradient());
    } else {
      std::visit([&](const auto& op) { apply_rule(op, backward); }, node.op);
    }
  }
}

}  // namespace trainer::graph
