#pragma once

#include "runtime/plan.hpp"

namespace trainer::runtime {

/// What a program exchanges with the other ranks.
struct Traffic {
  /// The place of the shard of each gather and reduce-scatter, in the order in which they start.
  std::vector<std::pair<graph::BufferId, size_t>> shards;
  /// The whole tensors of its collectives. An all-reduce counts twice, as a reduce-scatter and a gather.
  size_t bytes = 0;
};

Traffic traffic_of(const Plan& plan);

}  // namespace trainer::runtime
