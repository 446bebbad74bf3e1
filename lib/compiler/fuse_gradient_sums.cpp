#include "compiler/passes.hpp"

namespace trainer::compiler {

using namespace graph;

void fuse_gradient_sums(Graph& graph) {
  const std::vector<int> uses = graph.use_counts();
  const std::vector<size_t> producers = graph.producers();
  for (Node& node : graph.nodes()) {
    if (node.as<BatchNormResidualGrads>() == nullptr || uses[node.inputs[0]] > 1 ||
        BatchNormResidualGrads::has_two_gradients(node.inputs.size()))
      continue;
    const Node& source = graph.nodes()[producers[node.inputs[0]]];
    const auto* sum = source.as<Binary>();
    if (sum == nullptr || sum->kind != Binary::Kind::add ||
        graph.type(source.inputs[0]).shape != graph.type(source.inputs[1]).shape)
      continue;
    node.inputs[0] = source.inputs[0];
    node.inputs.push_back(source.inputs[1]);
  }
}

}  // namespace trainer::compiler
