#pragma once

#include <map>
#include <memory>

#include "graph/graph.hpp"

namespace trainer::compiler {

/// The nodes of the values that a pass computes again where they are read, instead of keeping them.
class Recipes {
 public:
  explicit Recipes(graph::Graph& graph) : graph_(graph), nodes_(graph.value_count()) {}

  /// Nodes must come in the order of the graph. Each of its outputs that is not `kept` gets the recipe.
  void add(const graph::Node& node, const std::vector<bool>& kept = {});
  bool has(graph::ValueId id) const { return id < nodes_.size() && nodes_[id] != nullptr; }

  /// The copy of a value, or the value itself if it has no recipe. Nodes that are missing are appended to the
  /// graph, in its current stage.
  graph::ValueId again(graph::ValueId id);
  /// Makes `copy` stand for a value in what is computed from now on.
  void substitute(graph::ValueId id, graph::ValueId copy) { copies_[id] = copy; }
  void forget_copies() { copies_.clear(); }

 private:
  graph::ValueId copy_of(graph::ValueId id) const { return copies_.contains(id) ? copies_.at(id) : id; }

  graph::Graph& graph_;
  std::vector<std::shared_ptr<const std::pair<size_t, graph::Node>>> nodes_;  ///< Each with its turn.
  size_t turns_ = 0;
  std::map<graph::ValueId, graph::ValueId> copies_;
};

/// Makes the backward pass read copies of the values that have a recipe.
void recompute_in_backward(graph::Graph& graph, Recipes& recipes);

}  // namespace trainer::compiler
