#pragma once

#include <cstdint>
#include <vector>

#include "runtime/plan.hpp"

namespace trainer::compiler {

struct Options {
  bool optimize = true;
  /// Buffers whose stored values are summed over all ranks.
  std::vector<graph::BufferId> reduced_buffers;
  /// A program that needs a larger arena spends a little time to shrink it.
  size_t ample_bytes = SIZE_MAX;
};

/// Rewrites a forward pass into faster ops. It comes before `differentiate`, since they have joint gradients.
void simplify_forward(graph::Graph& graph, const Options& options);

runtime::Plan compile(graph::Graph graph, const Options& options);

}  // namespace trainer::compiler
