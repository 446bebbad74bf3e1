#include <map>
#include <optional>
#include <utility>

#include "compiler/passes.hpp"

namespace trainer::compiler {
namespace {

using namespace graph;

Value fill_bucket(Graph& graph, const Unit& unit, const std::map<size_t, ValueId>& gradients) {
  FillBucket op{.bucket = unit.whole.type};
  Values inputs;
  for (const auto& [offset, id] : gradients) {
    op.offsets.push_back(offset - unit.whole.offset);
    inputs.emplace_back(graph, id);
  }
  return emit(op, inputs);
}

}  // namespace

void scatter_gradients(Graph& graph, const Sharding& sharding) {
  const auto scattering_store = [&](const Node& node) {
    const auto* store = node.as<Store>();
    return store != nullptr && sharding.is_scattered(store->variable.buffer) ? store : nullptr;
  };
  // Only the gradients' buffer is stored to, so a unit goes by its offset.
  std::map<size_t, int> stores_to_come;
  for (const Node& node : graph.nodes()) {
    if (const Store* store = scattering_store(node))
      ++stores_to_come[sharding.unit_of(store->variable).whole.offset];
  }
  std::map<size_t, std::map<size_t, ValueId>> gradients;
  std::optional<Value> in_flight;
  const auto finish = [&] {
    if (in_flight) graph.add(Wait{}, {*std::exchange(in_flight, std::nullopt)});
  };
  graph.begin_stage(Stage::reduce);
  for (Node& node : std::exchange(graph.nodes(), {})) {
    const Store* store = scattering_store(node);
    if (store == nullptr) {
      graph.nodes().push_back(std::move(node));
      continue;
    }
    const Unit unit = sharding.unit_of(store->variable);
    gradients[unit.whole.offset][store->variable.offset] = node.inputs[0];
    if (--stores_to_come[unit.whole.offset] > 0) continue;
    graph.enter_scope(node.scope);
    finish();
    in_flight = fill_bucket(graph, unit, gradients[unit.whole.offset]);
    graph.add(StartReduceScatter{unit.own, store->accumulate}, {*in_flight});
    // Two buckets of such a size would undo much of what sharding saves.
    if (unit.whole.type.bytes() > 2 * sharding.usual_unit_bytes()) finish();
  }
  finish();
}

}  // namespace trainer::compiler
