#include <algorithm>

#include "compiler/passes.hpp"

namespace trainer::compiler {
namespace {

using namespace graph;

/// Each program keeps its own constants, so large ones are better computed again than kept.
constexpr size_t max_bytes_of_one = 4 << 20;
constexpr size_t max_bytes_of_all = 64 << 20;

/// For each value, whether it is computed from constants alone, within those limits.
std::vector<bool> find_constant_values(const Graph& graph) {
  std::vector<bool> is_constant(graph.value_count());
  size_t total = 0;
  for (const Node& node : graph.nodes()) {
    if (node.outputs.size() != 1 || node.as<Load>() != nullptr || node.as<AllReduce>() != nullptr) continue;
    if (!std::ranges::all_of(node.inputs, [&](ValueId id) -> bool { return is_constant[id]; })) continue;
    const size_t bytes = node.is_view() ? 0 : graph.type(node.outputs[0]).bytes();
    if (bytes > max_bytes_of_one || total + bytes > max_bytes_of_all) continue;
    total += bytes;
    is_constant[node.outputs[0]] = true;
  }
  return is_constant;
}

/// Running such a node costs no more than copying its result would.
bool is_as_cheap_as_a_constant(const Node& node) {
  return node.is_view() || node.inputs.empty() || node.as<Expand>() != nullptr;
}

/// The constant values that the rest of the graph reads, and that are worth keeping.
ValueIds values_to_fold(const Graph& graph, const std::vector<bool>& is_constant) {
  std::vector<bool> is_read(graph.value_count());
  ValueIds folded;
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    if (!node->outputs.empty() && is_constant[node->outputs[0]]) {
      if (!is_read[node->outputs[0]]) continue;
      if (!is_as_cheap_as_a_constant(*node)) {
        folded.push_back(node->outputs[0]);
        continue;
      }
    }
    for (const ValueId input : node->inputs) is_read[input] = true;
  }
  return folded;
}

/// Other nodes stay even if nothing reads them: a rank with no samples must still join each collective.
void drop_unread_constants(Graph& graph, const std::vector<bool>& is_constant) {
  const auto makes_constant = [&](const Node& node) {
    return !node.outputs.empty() && is_constant[node.outputs[0]];
  };
  ValueIds read;
  for (const Node& node : graph.nodes()) {
    if (!makes_constant(node)) read.insert(read.end(), node.inputs.begin(), node.inputs.end());
  }
  std::erase_if(graph.nodes(), [&, needed = graph.ancestors(read)](const Node& node) {
    return makes_constant(node) && !needed[node.outputs[0]];
  });
}

}  // namespace

void fold_constants(Graph& graph, runtime::Evaluate evaluate) {
  const std::vector<bool> is_constant = find_constant_values(graph);
  const ValueIds folded = values_to_fold(graph, is_constant);
  if (folded.empty()) return;
  Graph part = graph;
  std::erase_if(part.nodes(), [needed = graph.ancestors(folded)](const Node& node) {
    return node.outputs.empty() || !needed[node.outputs[0]];
  });
  std::vector<HostTensor> results = evaluate(plan_memory(std::move(part), false), folded);
  const std::vector<size_t> producers = graph.producers();
  for (size_t i = 0; i < folded.size(); ++i) {
    Node& node = graph.nodes()[producers[folded[i]]];
    node.op = Constant{std::make_shared<const HostTensor>(std::move(results[i]))};
    node.inputs.clear();
  }
  drop_unread_constants(graph, is_constant);
}

}  // namespace trainer::compiler
