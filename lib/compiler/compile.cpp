#include "compiler/compile.hpp"

#include <cstdio>

#include "base/host.hpp"
#include "compiler/passes.hpp"

namespace trainer::compiler {
namespace {

/// Large enough to hide a collective's latency, and small enough that the first bucket starts early.
constexpr size_t bucket_bytes = 4 << 20;

/// The casts in a group hold their memory for longer. With buckets, a group is no larger than one of those,
/// which it would otherwise delay.
constexpr size_t cast_group_bytes = 64 << 20;

void show(const graph::Graph& graph, std::string_view pass) {
  if (host::environment("TRAINER_PRINT_GRAPHS")) fmt::print(stderr, "# after {}\n{}", pass, listing(graph));
}

}  // namespace

void simplify_forward(graph::Graph& graph, const Options& options) {
  sink_loads(graph);
  if (!options.optimize) return;
  fuse_norm_activation(graph);
  show(graph, "fuse_norm_activation");
}

runtime::Plan compile(graph::Graph graph, const Options& options) {
  const auto run = [&](std::string_view name, const auto& pass, const auto&... arguments) {
    pass(graph, arguments...);
    show(graph, name);
  };
  run("drop_dead_nodes", drop_dead_nodes);
  if (options.optimize) {
    run("merge_slice_gradients", merge_slice_gradients);
    run("fuse_gradient_sums", fuse_gradient_sums);
    run("drop_dead_nodes", drop_dead_nodes);
  }
  if (options.recomputes_blocks) {
    run("recompute_blocks", recompute_blocks);
    run("drop_dead_nodes", drop_dead_nodes);
  }
  // All ranks must gather in the same order, so this comes before the passes that depend on the batch.
  if (options.sharding != nullptr) run("gather_weights", gather_weights, *options.sharding);
  run("widen_at_each_use", widen_at_each_use);
  run("fold_empty_batches", fold_empty_batches);
  run("assign_layouts", assign_layouts);
  if (options.optimize) {
    if (options.evaluate != nullptr) run("fold_constants", fold_constants, options.evaluate);
    run("fuse_elementwise", fuse_elementwise);
    const bool has_buckets = options.sharding != nullptr || !options.reduced_buffers.empty();
    run("group_casts", group_casts, has_buckets ? bucket_bytes : cast_group_bytes);
  }
  if (options.sharding != nullptr) run("scatter_gradients", scatter_gradients, *options.sharding);
  if (options.optimize && plan_memory(graph, true).arena_bytes > options.ample_bytes)
    run("recompute_norms", recompute_norms);
  run("reduce_in_buckets", reduce_in_buckets, options.reduced_buffers, bucket_bytes);
  runtime::Plan plan = plan_memory(std::move(graph), options.optimize);
  plan.optimize = options.optimize;
  return plan;
}

}  // namespace trainer::compiler
