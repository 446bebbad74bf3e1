#include <optional>
#include <utility>

#include "compiler/passes.hpp"

namespace trainer::compiler {

void sink_loads(graph::Graph& graph) {
  using namespace graph;
  std::vector<std::optional<Node>> waiting(graph.value_count());
  const auto place = [&](ValueId id, const std::string& scope) {
    std::vector<Node> chain;
    while (waiting[id]) {
      chain.push_back(*std::exchange(waiting[id], std::nullopt));
      chain.back().scope = scope;
      if (!chain.back().inputs.empty()) id = chain.back().inputs[0];
    }
    graph.nodes().insert(graph.nodes().end(), chain.rbegin(), chain.rend());
  };
  for (Node& node : std::exchange(graph.nodes(), {})) {
    const bool converts = node.as<Cast>() != nullptr || node.as<Detach>() != nullptr;
    if (node.as<Load>() != nullptr || (converts && waiting[node.inputs[0]])) {
      const ValueId output = node.outputs[0];
      waiting[output] = std::move(node);
      continue;
    }
    for (const ValueId input : node.inputs) place(input, node.scope);
    graph.nodes().push_back(std::move(node));
  }
  // The caller may still add readers.
  for (ValueId id = 0; id < waiting.size(); ++id) place(id, "");
}

}  // namespace trainer::compiler
