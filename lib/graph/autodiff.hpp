#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "graph/graph.hpp"

namespace trainer::graph {

/// What a gradient rule sees of its node. A rule gives every gradient that it can: those that nobody
/// wants become dead nodes.
class Backward {
 public:
  Backward(Graph& graph, const Node& node, std::vector<std::optional<Value>>& gradients,
           const std::vector<bool>& wanted)
      : graph_(graph), node_(node), gradients_(gradients), wanted_(wanted) {}

  size_t input_count() const { return node_.inputs.size(); }
  Value input(size_t index) const { return {graph_, node_.inputs[index]}; }
  Value output(size_t index) const { return {graph_, node_.outputs[index]}; }
  /// The gradient of the first output.
  Value gradient() const { return *gradients_[node_.outputs[0]]; }
  /// Adds a contribution to an input's gradient, which has that input's precision.
  void give(size_t input_index, Value contribution);

 private:
  Graph& graph_;
  const Node& node_;
  std::vector<std::optional<Value>>& gradients_;
  const std::vector<bool>& wanted_;
};

/// Appends the backward pass of `root`, whose own gradient is `seed`. `on_ready` is called with the index in
/// `sources`, and the gradient, of each source that `root` depends on, as soon as that gradient is complete.
void differentiate(Value root, Value seed, const Values& sources,
                   const std::function<void(size_t, Value)>& on_ready);

}  // namespace trainer::graph
