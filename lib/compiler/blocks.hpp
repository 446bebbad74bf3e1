#pragma once

#include "graph/graph.hpp"

namespace trainer::compiler {

/// Cuts the forward pass into the blocks that are sharded and recomputed as one. Returns a block's number for
/// each of its nodes; the numbers never fall, and do not depend on the batch.
///
/// A block is one of several numbered layers that each have two products or more, such as `model.layers.3` or
/// `layer2.0`; the innermost counts. A stretch of N products outside such layers makes about sqrt(N) blocks.
std::vector<size_t> find_blocks(const graph::Graph& graph);

}  // namespace trainer::compiler
