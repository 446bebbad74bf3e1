#include "engine/hidden_matrices.hpp"

namespace trainer::engine {
namespace {

struct ValueUse {
  bool is_last = false;  ///< It reaches an output with no product in between.
  bool is_hidden_weight = false;
  bool is_outer_weight = false;
};

void pass_to_inputs(const graph::Node& node, std::vector<ValueUse>& uses) {
  using namespace graph;
  const ValueUse output = uses[node.outputs[0]];
  if (node.as<MatMul>() != nullptr) {
    ValueUse& weight = uses[node.inputs[1]];
    (output.is_last ? weight.is_outer_weight : weight.is_hidden_weight) = true;
  } else if (node.as<Embedding>() != nullptr) {
    uses[node.inputs[0]].is_outer_weight = true;
  } else if (node.as<Conv>() == nullptr && node.as<Attention>() == nullptr) {
    const bool only_moves = node.is_view() || node.as<Cast>() != nullptr || node.as<Slice>() != nullptr ||
                            node.as<Concat>() != nullptr;
    for (const ValueId input : node.inputs) {
      uses[input].is_last |= output.is_last;
      uses[input].is_hidden_weight |= only_moves && output.is_hidden_weight;
      uses[input].is_outer_weight |= only_moves && output.is_outer_weight;
    }
  }
}

}  // namespace

std::set<std::string> find_hidden_matrices(const Forward& forward) {
  const graph::Graph& graph = forward.trace.graph;
  std::vector<ValueUse> uses(graph.value_count());
  for (const Forward::Loss& loss : forward.losses) uses[loss.output.id()].is_last = true;
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    if (!node->outputs.empty()) pass_to_inputs(*node, uses);
  }
  std::set<std::string> names;
  for (const auto& [name, value] : forward.trace.parameters) {
    const ValueUse& use = uses[value.id()];
    if (value.type().rank() == 2 && use.is_hidden_weight && !use.is_outer_weight) names.insert(name);
  }
  return names;
}

}  // namespace trainer::engine
