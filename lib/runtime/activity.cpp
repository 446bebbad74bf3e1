#include "runtime/activity.hpp"

#include <array>

#include "base/text.hpp"

namespace trainer::runtime {
namespace {

using namespace graph;

constexpr std::array<const char*, 4> stage_names{"forward", "backward", "reduce", "update"};

double flops_of(const Graph& graph, const Node& node) {
  // Every element of `result` sums this many products.
  const auto products = [&](ValueId result, int64_t depth) {
    return 2 * static_cast<double>(graph.type(result).elements()) * static_cast<double>(depth);
  };
  const auto filter_size = [&](ValueId filters) {
    return element_count(without_batch(graph.type(filters).shape));
  };
  if (const auto* op = node.as<MatMul>())
    return products(node.outputs[0], graph.type(node.inputs[0]).shape.end()[op->transpose_a ? -2 : -1]);
  if (node.as<Conv>() != nullptr) return products(node.outputs[0], filter_size(node.inputs[1]));
  if (node.as<ConvInputGrad>() != nullptr) return products(node.inputs[0], filter_size(node.inputs[1]));
  if (node.as<ConvFilterGrad>() != nullptr) return products(node.inputs[0], filter_size(node.outputs[0]));
  return 0;
}

double bytes_in(const std::vector<Segment>& segments) {
  double bytes = 0;
  for (const Segment& segment : segments) bytes += static_cast<double>(segment.count * sizeof(float));
  return bytes;
}

double bytes_of(const Graph& graph, const Node& node) {
  if (const auto* op = node.as<SumSquares>()) return bytes_in(op->segments);
  if (const auto* op = node.as<OptimizerStep>()) {
    // It reads the gradients, and reads and writes the weights and each kind of state.
    return bytes_in(op->segments) *
           static_cast<double>(3 + 2 * (node.inputs.size() - OptimizerStep::first_state));
  }
  if (const auto* op = node.as<StartReduce>()) return static_cast<double>(op->bucket.type.bytes());
  if (node.as<Wait>() != nullptr) return 0;
  size_t bytes = 0;
  for (const ValueId id : node.inputs) bytes += graph.type(id).bytes();
  for (const ValueId id : node.outputs) bytes += graph.type(id).bytes();
  // For an op without outputs, assume that it writes as many bytes as its first input has.
  if (node.outputs.empty() && !node.inputs.empty()) bytes += graph.type(node.inputs[0]).bytes();
  if (const auto* op = node.as<Store>(); op != nullptr && op->accumulate) bytes += op->variable.type.bytes();
  return static_cast<double>(bytes);
}

std::string operands_of(const Graph& graph, const Node& node) {
  if (node.inputs.empty()) return "";
  const bool is_product = flops_of(graph, node) > 0;
  std::string text = to_string(graph.type(node.inputs[0]).shape);
  if (is_product)
    text += fmt::format(", {} -> {}", to_string(graph.type(node.inputs[1]).shape),
                        to_string(graph.type(node.outputs[0]).shape));
  return text;
}

}  // namespace

Activity activity_of(const Graph& graph, const Node& node) {
  return {stage_names[static_cast<size_t>(node.stage)],
          node.name(),
          operands_of(graph, node),
          flops_of(graph, node),
          bytes_of(graph, node),
          "",
          node.scope};
}

}  // namespace trainer::runtime
