#pragma once

#include "compiler/compile.hpp"

/// Each pass is a plain function, in a file with the same name. `compile.cpp` runs them in order.
namespace trainer::compiler {

/// Moves each load, with its casts, to just before its first reader. A gradient is stored when the backward
/// pass reaches the load, so it is then stored as soon as it is complete.
void sink_loads(graph::Graph& graph);

/// Fuses a batch norm with the activation that follows it, or with a residual add and a ReLU.
void fuse_norm_activation(graph::Graph& graph);

/// Replaces each op that has a decomposition with simpler ops, until only primitives are left.
void decompose(graph::Graph& graph);

/// Gives each value the layout that its op asks for, and adds a copy where a reader needs another. Permutes
/// and most reshapes only change the layout, so a permute and its inverse cancel, and cost nothing.
void assign_layouts(graph::Graph& graph);

/// Removes the nodes that do not contribute to any side effect, such as a store.
void drop_dead_nodes(graph::Graph& graph);

/// The gradient of a slice is padded with zeros. Where those of several slices are added and do not overlap,
/// this makes one concat of them. It leaves dead nodes.
void merge_slice_gradients(graph::Graph& graph);

/// Lets a residual block's batch norm add its two incoming gradients itself. It leaves dead nodes.
void fuse_gradient_sums(graph::Graph& graph);

/// Turns each chain of element-wise ops into one op, which changes no bit. It runs after `assign_layouts`.
void fuse_elementwise(graph::Graph& graph);

/// Moves the casts of weights to half precision next to each other, and those of their gradients too, in
/// groups of about `group_bytes`. A GPU then launches each group as one kernel.
void group_casts(graph::Graph& graph, size_t group_bytes);

/// Gives each reader of a half-precision variable an fp32 copy of its own. One copy for all would stay in
/// memory from the forward pass to the backward pass.
void widen_at_each_use(graph::Graph& graph);

/// Replaces each op that has an empty input or output with zeros, so that no kernel gets an empty tensor.
/// Collectives are kept, so that a rank with no samples still joins them.
void fold_empty_batches(graph::Graph& graph);

/// Replaces each op that depends on no variable with its result. It runs after `assign_layouts`, so a
/// constant is already in the layout that its readers need.
void fold_constants(graph::Graph& graph, runtime::Evaluate evaluate);

/// Makes the backward pass recompute batch norms, where that lets their forward results be freed early.
void recompute_norms(graph::Graph& graph);

/// Makes the backward pass compute each block again, from the values that pass between blocks. It leaves dead
/// outputs.
void recompute_blocks(graph::Graph& graph);

/// Replaces the loads of scattered variables with views of their gathered units. Each gather starts when the
/// one before it has ended, so it overlaps the work on that one.
void gather_weights(graph::Graph& graph, const graph::Sharding& sharding);

/// Replaces the stores to scattered variables with a reduce-scatter for each unit, which starts as soon as
/// the unit is complete.
void scatter_gradients(graph::Graph& graph, const graph::Sharding& sharding);

/// Sums what is stored in `buffers` over all ranks, in buckets that start as soon as they are complete.
void reduce_in_buckets(graph::Graph& graph, const std::vector<graph::BufferId>& buffers, size_t bucket_bytes);

/// Assigns an address to every value. With `reuse`, values whose lifetimes do not overlap share memory, and a
/// value whose last use is a store is computed directly in its variable. The same goes for a bucket.
runtime::Plan plan_memory(graph::Graph graph, bool reuse);

}  // namespace trainer::compiler
