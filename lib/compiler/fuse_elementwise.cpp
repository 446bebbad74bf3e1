#include <algorithm>
#include <optional>

#include "compiler/passes.hpp"

namespace trainer::compiler {
namespace {

using namespace graph;
using Step = FusedElementwise::Step;

std::optional<Step> as_step(const Graph& graph, const Node& node) {
  const auto holds_floats = [&](ValueId id) {
    return graph.type(id).dtype == DType::f32 || is_half(graph.type(id).dtype);
  };
  // An update writes variables that it also reads, so its ops must stay where they are.
  if (node.stage == Stage::update || node.outputs.size() != 1 || !holds_floats(node.outputs[0]) ||
      !std::ranges::all_of(node.inputs, holds_floats))
    return std::nullopt;
  const DType dtype = graph.type(node.outputs[0]).dtype;
  if (const auto* op = node.as<Unary>()) return Step{Step::Form::unary, *op, {}, dtype};
  if (const auto* op = node.as<UnaryGrad>()) return Step{Step::Form::unary_grad, op->forward, {}, dtype};
  if (const auto* op = node.as<Binary>()) return Step{Step::Form::binary, {}, *op, dtype};
  if (node.as<Cast>() != nullptr) return Step{.dtype = dtype};
  return std::nullopt;
}

/// Nodes, by their indices, of which each reads the one before. They all run where the last one stood.
using Chain = std::vector<size_t>;

class ChainFinder {
 public:
  explicit ChainFinder(const Graph& graph)
      : graph_(graph),
        producers_(graph.producers()),
        is_read_(graph.nodes().size()),
        chains_(graph.nodes().size()) {
    for (size_t index = 0; index < chains_.size(); ++index) {
      const Node& node = graph.nodes()[index];
      auto link = node.inputs.end();
      if (as_step(graph, node)) {
        link = std::ranges::find_if(node.inputs, [&](ValueId id) { return can_extend(id, index); });
        if (link != node.inputs.end()) chains_[index] = std::exchange(chains_[producers_[*link]], {});
        chains_[index].push_back(index);
      }
      for (auto input = node.inputs.begin(); input != node.inputs.end(); ++input) {
        if (input != link) is_read_[producers_[*input]] = true;
      }
    }
  }

  /// For each node, the chain that ends there.
  const std::vector<Chain>& chains() const { return chains_; }

 private:
  /// A chain's inputs stay in memory until it runs. That costs nothing if only one is as large as its result.
  bool can_wait(const Chain& chain, size_t until) const {
    constexpr size_t longest_wait = 32;
    return until - chain[0] <= longest_wait || std::ranges::all_of(chain, [&](size_t member) {
             const Node& node = graph_.nodes()[member];
             const auto is_large = [&](ValueId id) {
               return graph_.type(id).shape == graph_.type(node.outputs[0]).shape;
             };
             return std::ranges::count_if(node.inputs, is_large) <= 1;
           });
  }

  /// A chain can run later only while nothing has read any of its results.
  bool can_extend(ValueId id, size_t index) const {
    const Node& node = graph_.nodes()[index];
    const Chain& chain = chains_[producers_[id]];
    if (chain.empty() || chain.size() == FusedElementwise::max_steps || !can_wait(chain, index) ||
        graph_.nodes()[chain[0]].stage != node.stage ||
        graph_.type(id).shape != graph_.type(node.outputs[0]).shape)
      return false;
    const auto is_in_chain = [&](ValueId input) { return std::ranges::count(chain, producers_[input]) > 0; };
    return std::ranges::count_if(node.inputs, is_in_chain) == 1 &&
           std::ranges::none_of(chain, [&](size_t member) -> bool { return is_read_[member]; });
  }

  const Graph& graph_;
  std::vector<size_t> producers_;
  std::vector<bool> is_read_;  ///< For each node, whether any but the next of its chain has read it so far.
  std::vector<Chain> chains_;
};

Node fused(const Graph& graph, const Chain& chain, const std::vector<int>& uses) {
  Node result = graph.nodes()[chain.back()];
  // The output can take the memory of the first input only, so that should not be the one that is broadcast.
  const Node& first = graph.nodes()[chain[0]];
  ValueId running =
      *std::ranges::max_element(first.inputs, {}, [&](ValueId id) { return graph.type(id).elements(); });
  result.inputs = {running};
  FusedElementwise op;
  for (const size_t index : chain) {
    const Node& node = graph.nodes()[index];
    Step& step = op.steps.emplace_back(as_step(graph, node).value());
    step.swaps = node.inputs[0] != running;
    if (step.has_other()) result.inputs.push_back(node.inputs[step.swaps ? 0 : 1]);
    running = node.outputs[0];
    step.is_kept = index != chain.back() && uses[running] > 1;
    if (step.is_kept) result.outputs.push_back(running);
  }
  result.op = std::move(op);
  return result;
}

}  // namespace

void fuse_elementwise(Graph& graph) {
  const std::vector<int> uses = graph.use_counts();
  const ChainFinder finder(graph);
  std::vector<Node> nodes;
  for (size_t index = 0; index < graph.nodes().size(); ++index) {
    const Node& node = graph.nodes()[index];
    const Chain& chain = finder.chains()[index];
    if (chain.size() > 1) {
      nodes.push_back(fused(graph, chain, uses));
    } else if (chain.size() == 1 || !as_step(graph, node)) {
      nodes.push_back(node);
    }
  }
  graph.nodes() = std::move(nodes);
}

}  // namespace trainer::compiler
