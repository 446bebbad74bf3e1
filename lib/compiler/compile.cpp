#include "compiler/compile.hpp"

#include <cstdio>

#include "base/host.hpp"
#include "compiler/passes.hpp"

namespace trainer::compiler {
namespace {

/// Large enough to hide a collective's latency, and small enough that the first bucket starts early.
constexpr size_t bucket_bytes = 4 << 20;

void show(const graph::Graph& graph, std::string_view pass) {
  if (host::environment("TRAINER_PRINT_GRAPHS")) fmt::print(stderr, "# after {}\n{}", pass, listing(graph));
}

}  // namespace

void simplify_forward(graph::Graph& graph, const Options& options) {
  if (!options.optimize) return;
  fuse_norm_activation(graph);
  show(graph, "fuse_norm_activation");
}

runtime::Plan compile(graph::Graph graph, const Options& options) {
  drop_dead_nodes(graph);
  show(graph, "drop_dead_nodes");
  widen_at_each_use(graph);
  show(graph, "widen_at_each_use");
  fold_empty_batches(graph);
  show(graph, "fold_empty_batches");
  assign_layouts(graph);
  show(graph, "assign_layouts");
  if (options.optimize && options.evaluate != nullptr) {
    fold_constants(graph, options.evaluate);
    show(graph, "fold_constants");
  }
  if (options.optimize && plan_memory(graph, true).arena_bytes > options.ample_bytes) {
    recompute_norms(graph);
    show(graph, "recompute_norms");
  }
  reduce_in_buckets(graph, options.reduced_buffers, bucket_bytes);
  show(graph, "reduce_in_buckets");
  runtime::Plan plan = plan_memory(std::move(graph), options.optimize);
  plan.optimize = options.optimize;
  return plan;
}

}  // namespace trainer::compiler
