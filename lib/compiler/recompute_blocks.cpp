#include "compiler/blocks.hpp"
#include "compiler/passes.hpp"
#include "compiler/recipes.hpp"

namespace trainer::compiler {
namespace {

using namespace graph;

/// The values of the forward pass that stay in memory: those that another block reads, and small ones that
/// are costly to get again.
std::vector<bool> find_checkpoints(const Graph& graph, const std::vector<size_t>& blocks) {
  const std::vector<size_t> producers = graph.producers();
  std::vector<bool> kept(graph.value_count());
  for (size_t index = blocks.size(); index-- > 0;) {
    const Node& node = graph.nodes()[index];
    // The backward pass starts with the last block, so computing that again would save nothing.
    const bool stays = blocks[index] == blocks.back() || node.as<Load>() != nullptr ||
                       node.as<Moments>() != nullptr || node.as<AllReduce>() != nullptr;
    for (const ValueId output : node.outputs) kept[output] = kept[output] || stays;
    const bool is_kept_view = node.is_view() && kept[node.outputs[0]];
    for (const ValueId input : node.inputs) {
      if (is_kept_view || blocks[producers[input]] != blocks[index]) kept[input] = true;
    }
  }
  return kept;
}

}  // namespace

// Dropout draws from its key alone, so it repeats its mask. Running statistics move by what the forward pass
// stored, and no store is repeated.
void recompute_blocks(Graph& graph) {
  const std::vector<size_t> blocks = find_blocks(graph);
  const std::vector<bool> kept = find_checkpoints(graph, blocks);
  Recipes recipes(graph);
  for (size_t index = 0; index < blocks.size(); ++index) recipes.add(graph.nodes()[index], kept);
  recompute_in_backward(graph, recipes);
}

}  // namespace trainer::compiler
