#pragma once

#include <map>

#include "graph/graph.hpp"
#include "graph/sharding.hpp"

namespace trainer::optim {

struct AverageDecay {
  double limit = 0;
  bool warms_up = false;

  /// The decay in the update that follows `step` others. The warm-up is that of timm's ModelEmaV3.
  double at(int64_t step) const;
};

/// An exponential moving average (EMA) of whole buffers. Each has a shadow buffer with the same layout.
class MovingAverage {
 public:
  /// No variable may be added to the buffers afterwards.
  MovingAverage(const std::vector<graph::BufferId>& buffers, graph::Sharding& sharding);

  /// The average of `variable`, or `variable` itself if it is not averaged.
  graph::Variable of(graph::Variable variable) const;
  /// Makes a graph read the averages instead of the weights.
  void substitute_into(graph::Graph& graph) const;
  /// Adds the EMA step to the update graph. It must come after everything else that changes the weights.
  /// `intake` is 1 less the decay.
  void add_update(graph::Value status, graph::Value intake) const;

 private:
  const graph::Sharding& sharding_;
  std::map<graph::BufferId, graph::BufferId> shadows_;
};

/// Warns if the initial weights still dominate the moving average after `updates` updates.
void warn_of_young_average(const AverageDecay& decay, int64_t updates);

}  // namespace trainer::optim
