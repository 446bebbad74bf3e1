#include "compiler/recipes.hpp"

namespace trainer::compiler {

void Recipes::add(const graph::Node& node, const std::vector<bool>& kept) {
  const auto shared = std::make_shared<const std::pair<size_t, graph::Node>>(turns_++, node);
  for (const graph::ValueId output : node.outputs) {
    if (kept.empty() || !kept[output]) nodes_[output] = shared;
  }
}

graph::ValueId Recipes::again(graph::ValueId id) {
  std::map<size_t, const graph::Node*> missing;
  for (graph::ValueIds wanted{id}; !wanted.empty();) {
    const graph::ValueId next = wanted.back();
    wanted.pop_back();
    if (!has(next) || copies_.contains(next)) continue;
    const auto& [turn, node] = *nodes_[next];
    if (missing.emplace(turn, &node).second)
      wanted.insert(wanted.end(), node.inputs.begin(), node.inputs.end());
  }
  for (const auto& [turn, node] : missing) {
    graph::Values inputs;
    for (const graph::ValueId input : node->inputs) inputs.emplace_back(graph_, copy_of(input));
    const graph::Values outputs = graph_.add(node->op, inputs);
    graph_.nodes().back().scope = node->scope;
    graph_.nodes().back().outputs.resize(node->outputs.size());
    for (size_t i = 0; i < node->outputs.size(); ++i) {
      graph_.set_layout(outputs[i].id(), graph_.type(node->outputs[i]).layout);
      if (has(node->outputs[i])) copies_[node->outputs[i]] = outputs[i].id();
    }
  }
  return copy_of(id);
}

void recompute_in_backward(graph::Graph& graph, Recipes& recipes) {
  for (graph::Node& node : std::exchange(graph.nodes(), {})) {
    graph.continue_from(node);
    for (graph::ValueId& input : node.inputs) {
      if (node.stage == graph::Stage::backward) input = recipes.again(input);
    }
    graph.nodes().push_back(std::move(node));
  }
}

}  // namespace trainer::compiler
