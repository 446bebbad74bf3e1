#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "graph/functional.hpp"

namespace trainer::graph {

/// A gradient rule's view of its node. A rule should give a gradient to every input that it can; those that
/// are not needed become dead nodes.
class Backward {
 public:
  Backward(Graph& graph, const Node& node, std::vector<std::optional<Value>>& gradients,
           const std::vector<bool>& wanted)
      : graph_(graph), node_(node), gradients_(gradients), wanted_(wanted) {}

  size_t input_count() const { return node_.inputs.size(); }
  Value input(size_t index) const { return {graph_, node_.inputs[index]}; }
  Value output(size_t index) const { return {graph_, node_.outputs[index]}; }
  /// The gradient of the first output. Further outputs only save work for the backward pass, and get none.
  Value gradient() const { return gradients_[node_.outputs[0]].value(); }
  /// Adds a contribution to an input's gradient, which has that input's precision.
  void give(size_t input_index, Value contribution);

 private:
  Graph& graph_;
  const Node& node_;
  std::vector<std::optional<Value>>& gradients_;
  const std::vector<bool>& wanted_;
};

/// For each value, whether a gradient of `root` can reach it. Gradients stop at a Detach, an integer or a
/// boolean.
std::vector<bool> reached_by_gradient(Value root);

/// Appends the backward pass of `root`, whose own gradient is `seed`. For each source that `root` depends on,
/// it calls on_ready(index in `sources`, gradient) as soon as that gradient is complete.
void differentiate(Value root, Value seed, const Values& sources,
                   const std::function<void(size_t, Value)>& on_ready);

}  // namespace trainer::graph
