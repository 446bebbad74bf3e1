#pragma once

#include <cstdint>
#include <vector>

#include "graph/sharding.hpp"
#include "runtime/plan.hpp"

namespace trainer::compiler {

struct Options {
  bool optimize = true;
  /// With this, what is computed from constants alone is computed only once.
  runtime::Evaluate evaluate = nullptr;
  /// Buffers whose stored values are summed over all ranks.
  std::vector<graph::BufferId> reduced_buffers;
  /// If the arena would be larger than this, batch norms are recomputed in the backward pass to shrink it.
  size_t ample_bytes = SIZE_MAX;
  /// Whether the backward pass computes each block again.
  bool recomputes_blocks = false;
  /// With this, loads of scattered variables become gathers, and stores to them become reduce-scatters.
  const graph::Sharding* sharding = nullptr;
};

/// Orders and fuses the forward pass. Call it before `differentiate`, which follows that order, and because a
/// fused op has its own gradient rule.
void simplify_forward(graph::Graph& graph, const Options& options);

runtime::Plan compile(graph::Graph graph, const Options& options);

}  // namespace trainer::compiler
