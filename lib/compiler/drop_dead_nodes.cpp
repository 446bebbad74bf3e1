#include <algorithm>

#include "compiler/passes.hpp"

namespace trainer::compiler {

void drop_dead_nodes(graph::Graph& graph) {
  std::vector<bool> needed(graph.value_count());
  const auto is_dead = [&](const graph::Node& node) {
    return !node.outputs.empty() && std::none_of(node.outputs.begin(), node.outputs.end(),
                                                 [&](graph::ValueId id) { return needed[id]; });
  };
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    if (is_dead(*node)) continue;
    while (node->outputs.size() > node->required_outputs() && !needed[node->outputs.back()])
      node->outputs.pop_back();
    for (const graph::ValueId input : node->inputs) needed[input] = true;
  }
  std::erase_if(graph.nodes(), is_dead);
}

}  // namespace trainer::compiler
