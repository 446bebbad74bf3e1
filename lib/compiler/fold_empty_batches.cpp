#include <algorithm>

#include "compiler/passes.hpp"

namespace trainer::compiler {

// An op on an empty batch gives either another empty batch or a sum over nothing.
void fold_empty_batches(graph::Graph& graph) {
  const auto is_empty = [&](graph::ValueId id) { return graph.type(id).elements() == 0; };
  for (graph::Node& node : graph.nodes()) {
    if (std::none_of(node.inputs.begin(), node.inputs.end(), is_empty)) continue;
    graph::Zeros zeros;
    for (const graph::ValueId output : node.outputs) zeros.types.push_back(graph.type(output));
    node.op = std::move(zeros);
    node.inputs.clear();
  }
}

}  // namespace trainer::compiler
