#pragma once

#include <optional>
#include <vector>

#include "graph/graph.hpp"

namespace trainer::runtime {

struct Location {
  /// nullopt means the arena, which all programs share. Nothing in it survives from one program to the next.
  std::optional<graph::BufferId> buffer;
  size_t offset = 0;
};

/// A graph with an address for every value: what a backend lowers.
struct Plan {
  graph::Graph graph;
  std::vector<Location> locations;
  size_t arena_bytes = 0;
  bool optimize = true;  ///< Whether the backend may take its fast paths.
};

/// Runs a plan that reads no variables, and returns these of its values.
using Evaluate = std::vector<HostTensor> (*)(const Plan& plan, const graph::ValueIds& values);

}  // namespace trainer::runtime
