#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/contains.hpp"
#include "compiler/arena.hpp"
#include "compiler/passes.hpp"

namespace trainer::compiler {
namespace {

using namespace graph;

class MemoryPlanner {
 public:
  MemoryPlanner(const Graph& graph, bool reuse)
      : graph_(graph),
        reuse_(reuse),
        owner_(graph.value_count()),
        offset_in_owner_(graph.value_count()),
        last_use_(graph.value_count()),
        places_(graph.value_count()) {
    std::iota(owner_.begin(), owner_.end(), 0);
    for (size_t time = 0; time < graph.nodes().size(); ++time) note_lifetimes(graph.nodes()[time], time);
    for (size_t time = graph.nodes().size(); reuse && time-- > 0;)
      note_destinations(graph.nodes()[time], time);
    for (size_t time = 0; time < graph.nodes().size(); ++time) place(graph.nodes()[time], time);
  }

  const std::vector<Allocation>& allocations() const { return allocations_; }

  std::vector<runtime::Location> locations(const Arena& arena) const {
    std::vector<runtime::Location> result(owner_.size());
    for (ValueId id = 0; id < result.size(); ++id) {
      const std::optional<Place>& place = places_[owner_[id]];
      if (!place) continue;
      const size_t start = place->buffer ? 0 : arena.offsets[place->allocation];
      result[id] = {place->buffer, start + place->offset + offset_in_owner_[id]};
    }
    return result;
  }

 private:
  /// An offset in a buffer, or else in an allocation.
  struct Place {
    std::optional<BufferId> buffer;
    size_t offset = 0;
    size_t allocation = 0;
  };

  /// A bucket, and an offset in it.
  using Slot = std::pair<ValueId, size_t>;

  void note_lifetimes(const Node& node, size_t time) {
    if (node.is_view() && !node.inputs.empty()) {
      const auto* part = node.as<BucketView>();
      owner_[node.outputs[0]] = owner_[node.inputs[0]];
      offset_in_owner_[node.outputs[0]] =
          offset_in_owner_[node.inputs[0]] + (part != nullptr ? part->offset : 0);
    }
    for (const ValueId id : node.inputs) last_use_[owner_[id]] = time;
    for (const ValueId id : node.outputs) last_use_[owner_[id]] = time;
    if (const auto* load = node.as<Load>()) {
      places_[node.outputs[0]] = {load->variable.buffer, load->variable.offset};
      loaded_.insert(load->variable.buffer);
    }
    if (const auto* store = node.as<Store>();
        store != nullptr && !store->accumulate && reuse_ && is_whole(node.inputs[0])) {
      stores_.emplace(owner_[node.inputs[0]], std::pair(time, store->variable));
    }
  }

  /// A value whose last use is to fill a bucket is computed there. One that is overwritten is computed where
  /// its successor goes, if that is a bucket, or a variable that nothing reads.
  void note_destinations(const Node& node, size_t time) {
    const auto can_move = [&](ValueId id) {
      return last_use_[owner_[id]] == time && !places_[owner_[id]] && is_whole(id);
    };
    if (const auto* fill = node.as<FillBucket>()) {
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (can_move(node.inputs[i]))
          slots_.emplace(owner_[node.inputs[i]], Slot(node.outputs[0], fill->offsets[i]));
      }
    }
    if (!node.overwrites_input()) return;
    const ValueId input = node.inputs[0];
    const ValueId output = node.outputs[0];
    if (!can_move(input) || graph_.type(input) != graph_.type(output)) return;
    if (slots_.contains(output)) {
      slots_.emplace(owner_[input], slots_.at(output));
    } else if (const Variable* variable = final_store(output);
               variable != nullptr && !loaded_.contains(variable->buffer)) {
      stores_.emplace(owner_[input], std::pair(time, *variable));
    }
  }

  void place(const Node& node, size_t time) {
    ValueIds dying;
    for (const ValueId id : node.inputs) {
      if (dies(owner_[id], time) && !contains(dying, owner_[id])) dying.push_back(owner_[id]);
    }
    for (const ValueId id : node.outputs) {
      if (places_[owner_[id]]) continue;
      if (slots_.contains(id)) {
        const auto [bucket, offset] = slots_.at(id);
        if (!places_[bucket]) places_[bucket] = allocate(bucket, time);
        places_[id] = {std::nullopt, offset, places_[bucket]->allocation};
      } else if (const Variable* variable = final_store(id)) {
        places_[id] = {variable->buffer, variable->offset};
      } else if (can_overwrite_input(node, id, time)) {
        places_[id] = places_[dying.front()];
        dying.erase(dying.begin());
      } else {
        places_[id] = allocate(id, time);
      }
      if (dies(id, time)) dying.push_back(id);
    }
    for (const ValueId id : dying) allocations_[places_[id]->allocation].last = time;
  }

  Place allocate(ValueId id, size_t time) {
    allocations_.push_back({aligned(graph_.type(id).bytes()), time});
    return {.allocation = allocations_.size() - 1};
  }

  /// The variable in which a value can be computed directly, or null. A value that is read after its store
  /// does not qualify, because an all-reduce may be changing the variable by then.
  const Variable* final_store(ValueId id) const {
    const auto store = stores_.find(id);
    return store != stores_.end() && store->second.first == last_use_[id] ? &store->second.second : nullptr;
  }

  bool can_overwrite_input(const Node& node, ValueId output, size_t time) const {
    return node.overwrites_input() && output == node.outputs[0] && dies(owner_[node.inputs[0]], time) &&
           graph_.type(node.inputs[0]) == graph_.type(output) && is_whole(node.inputs[0]);
  }

  /// Whether it takes all of its owner's memory.
  bool is_whole(ValueId id) const { return graph_.type(id).bytes() == graph_.type(owner_[id]).bytes(); }

  bool dies(ValueId owner, size_t time) const {
    return reuse_ && last_use_[owner] == time && !places_[owner]->buffer && !slots_.contains(owner);
  }

  const Graph& graph_;
  bool reuse_;
  ValueIds owner_;  ///< For a view, the value that owns its memory; otherwise the value itself.
  std::vector<size_t> offset_in_owner_;
  std::vector<size_t> last_use_;
  std::vector<std::optional<Place>> places_;
  std::map<ValueId, std::pair<size_t, Variable>> stores_;
  std::map<ValueId, Slot> slots_;
  std::set<BufferId> loaded_;
  std::vector<Allocation> allocations_;
};

}  // namespace

runtime::Plan plan_memory(Graph graph, bool reuse) {
  runtime::Plan plan{std::move(graph)};
  const MemoryPlanner planner(plan.graph, reuse);
  const Arena arena = lay_out_arena(planner.allocations());
  plan.locations = planner.locations(arena);
  plan.arena_bytes = arena.bytes;
  return plan;
}

}  // namespace trainer::compiler
