#include <algorithm>
#include <utility>

#include "compiler/passes.hpp"
#include "compiler/recipes.hpp"
#include "graph/functional.hpp"

namespace trainer::compiler {
namespace {

using namespace graph;

/// The units that are in memory, as the graph is rebuilt.
class GatheredUnits {
 public:
  GatheredUnits(Graph& graph, const Sharding& sharding) : graph_(graph), sharding_(sharding) {}

  /// Gathers the variable's unit unless it is here.
  Value view_of(const Variable& variable) {
    const Unit unit = sharding_.unit_of(variable);
    auto found = std::ranges::find_if(units_, [&](const Gathered& other) {
      return other.whole.buffer == unit.whole.buffer && other.whole.offset == unit.whole.offset;
    });
    if (found == units_.end()) found = units_.insert(found, {unit.whole, prefetch(unit)});
    std::rotate(units_.begin(), found, found + 1);
    const auto [view, is_new] = units_[0].views.try_emplace({variable.offset, variable.type});
    if (is_new)
      view->second = emit(BucketView{variable.offset - unit.whole.offset, variable.type}, {units_[0].bucket});
    return view->second;
  }

  /// Keeps the units that were used last, as far as they make up about one block. Returns whether any went.
  bool drop_old_units() {
    size_t kept = 0;
    for (size_t bytes = 0; kept < units_.size() && bytes <= sharding_.usual_unit_bytes(); ++kept)
      bytes += units_[kept].whole.type.bytes();
    const bool drops = kept < units_.size();
    units_.resize(kept);
    return drops;
  }

 private:
  struct Gathered {
    Variable whole;
    Value bucket;
    std::map<std::pair<size_t, TensorType>, Value> views;
  };

  Value prefetch(const Unit& unit) {
    std::vector<Node>& nodes = graph_.nodes();
    const ptrdiff_t first = std::ssize(nodes);
    const Value bucket = gather(graph_, unit, sharding_.ranks());
    for (auto node = nodes.begin() + first; node != nodes.end(); ++node) node->stage = Stage::reduce;
    std::rotate(nodes.begin() + after_last_wait_, nodes.begin() + first, nodes.end() - 1);
    after_last_wait_ = std::ssize(nodes);
    return bucket;
  }

  Graph& graph_;
  const Sharding& sharding_;
  std::vector<Gathered> units_;  ///< The one that was used last comes first.
  ptrdiff_t after_last_wait_ = 0;
};

using Loads = std::map<ValueId, Variable>;

/// The scattered variables that a node's result is computed from, or none if it depends on anything else.
Loads scattered_sources(const Node& node, const std::vector<Loads>& sources, const Sharding& sharding) {
  if (const auto* load = node.as<Load>(); load != nullptr && sharding.is_scattered(load->variable.buffer))
    return {{node.outputs[0], load->variable}};
  Loads found;
  for (const ValueId input : node.inputs) {
    if (sources[input].empty() || node.outputs.size() != 1) return {};
    found.insert(sources[input].begin(), sources[input].end());
  }
  return found;
}

}  // namespace

// What is computed from weights alone, such as a cast, is computed again from each gather. Otherwise the
// backward pass would keep the whole model.
void gather_weights(Graph& graph, const Sharding& sharding) {
  std::vector<Loads> sources(graph.value_count());
  Recipes recipes(graph);
  GatheredUnits units(graph, sharding);
  for (Node& node : std::exchange(graph.nodes(), {})) {
    if (Loads found = scattered_sources(node, sources, sharding); !found.empty()) {
      sources[node.outputs[0]] = std::move(found);
      if (node.as<Load>() == nullptr) recipes.add(node);
      continue;
    }
    graph.continue_from(node);
    for (ValueId& input : node.inputs) {
      if (sources[input].empty()) continue;
      for (const auto& [load, variable] : sources[input])
        recipes.substitute(load, units.view_of(variable).id());
      input = recipes.again(input);
    }
    if (units.drop_old_units()) recipes.forget_copies();
    graph.nodes().push_back(std::move(node));
  }
}

}  // namespace trainer::compiler
