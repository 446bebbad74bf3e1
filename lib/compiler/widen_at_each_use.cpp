#include <optional>
#include <utility>

#include "compiler/passes.hpp"

namespace trainer::compiler {

void widen_at_each_use(graph::Graph& graph) {
  using namespace graph;
  std::vector<bool> is_half_variable(graph.value_count());
  std::vector<std::optional<ValueId>> narrow_forms(graph.value_count());
  for (Node& node : std::exchange(graph.nodes(), {})) {
    graph.continue_from(node);
    if (node.as<Load>() != nullptr)
      is_half_variable[node.outputs[0]] = is_half(graph.type(node.outputs[0]).dtype);
    if (node.as<Cast>() != nullptr && is_half_variable[node.inputs[0]]) {
      narrow_forms[node.outputs[0]] = node.inputs[0];
      continue;
    }
    for (ValueId& input : node.inputs) {
      if (narrow_forms[input]) input = emit(Cast{}, {{graph, *narrow_forms[input]}}).id();
    }
    graph.nodes().push_back(std::move(node));
  }
}

}  // namespace trainer::compiler
