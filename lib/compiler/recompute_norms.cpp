#include <utility>

#include "compiler/passes.hpp"
#include "compiler/recipes.hpp"

namespace trainer::compiler {
namespace {

using namespace graph;

/// For each value, whether it is the result of a batch norm that will be recomputed.
std::vector<bool> choose_norms(const Graph& graph) {
  std::vector<bool> kept(graph.value_count());
  for (const Node& node : graph.nodes()) {
    if (node.stage != Stage::backward) continue;
    for (const ValueId input : node.inputs) kept[input] = true;
  }
  std::vector<bool> chosen(graph.value_count());
  // A batch norm is recomputed only if each input either stays in memory anyway, or is cheap to recompute and
  // is needed for nothing else. In a chain of residual blocks, this keeps the output of every other block.
  const auto is_at_hand = [&](ValueId id) { return kept[id] != chosen[id]; };
  for (const Node& node : graph.nodes()) {
    if (node.as<BatchNorm>() == nullptr || node.stage != Stage::forward) continue;
    const bool has_residual = BatchNorm::has_residual(node.inputs.size());
    chosen[node.outputs[0]] = is_at_hand(node.inputs[0]) && (!has_residual || is_at_hand(node.inputs[4]));
  }
  return chosen;
}

}  // namespace

void recompute_norms(Graph& graph) {
  const std::vector<bool> chosen = choose_norms(graph);
  std::vector<bool> is_gathered(graph.value_count());
  Recipes recipes(graph);
  for (Node& node : std::exchange(graph.nodes(), {})) {
    graph.continue_from(node);
    if (node.is_view())
      is_gathered[node.outputs[0]] =
          node.as<BucketView>() != nullptr || (!node.inputs.empty() && is_gathered[node.inputs[0]]);
    if (!node.outputs.empty() && chosen[node.outputs[0]]) {
      // A view of its weight or bias would keep their whole unit until the backward pass.
      for (ValueId& input : node.inputs) {
        if (is_gathered[input]) input = emit(Contiguous{graph.type(input).layout}, {{graph, input}}).id();
      }
      recipes.add(node);
    }
    graph.nodes().push_back(std::move(node));
  }
  recompute_in_backward(graph, recipes);
}

}  // namespace trainer::compiler
