#include "compiler/passes.hpp"

namespace trainer::compiler {

using namespace graph;

namespace {

Activation activation_of(const Node& node) {
  const auto* unary = node.as<Unary>();
  for (const Activation activation : kernels::activations) {
    if (unary != nullptr && unary->kind == function_of(activation)) return activation;
  }
  return Activation::none;
}

}  // namespace

void fuse_norm_activation(Graph& graph) {
  const std::vector<int> uses = graph.use_counts();
  const std::vector<size_t> producers = graph.producers();
  const auto producer = [&](ValueId id) -> const Node& { return graph.nodes()[producers[id]]; };
  const auto is_private_norm = [&](ValueId id) {
    const auto* norm = producer(id).as<BatchNorm>();
    return uses[id] == 1 && norm != nullptr && norm->activation == Activation::none;
  };

  // The fused op takes over the activation's node. The batch norm and the add are left as dead nodes.
  for (Node& node : graph.nodes()) {
    const Activation activation = activation_of(node);
    if (activation == Activation::none) continue;
    ValueIds terms = node.inputs;
    const auto* sum = producer(terms[0]).as<Binary>();
    if (activation == Activation::relu && sum != nullptr && sum->kind == Binary::Kind::add &&
        uses[terms[0]] == 1) {
      terms = producer(terms[0]).inputs;
      if (graph.type(terms[0]).shape != graph.type(terms[1]).shape) continue;
      if (!is_private_norm(terms[0])) std::swap(terms[0], terms[1]);
    }
    if (!is_private_norm(terms[0])) continue;
    BatchNorm fused = *producer(terms[0]).as<BatchNorm>();
    fused.activation = activation;
    node.op = fused;
    node.scope = producer(terms[0]).scope;
    node.inputs = producer(terms[0]).inputs;
    if (terms.size() == 2) node.inputs.push_back(terms[1]);
  }
}

}  // namespace trainer::compiler
