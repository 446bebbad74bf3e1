#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/contains.hpp"
#include "compiler/passes.hpp"

namespace trainer::compiler {
namespace {

using namespace graph;

/// A best-fit allocator over an address range that grows as needed.
class ArenaAllocator {
 public:
  size_t take(size_t bytes) {
    const auto best = by_size_.lower_bound({bytes, 0});
    if (best == by_size_.end()) return grow(bytes);
    const auto [size, offset] = *best;
    remove_gap(offset);
    add_gap(offset + bytes, size - bytes);
    return offset;
  }

  void release(size_t offset, size_t bytes) {
    if (bytes == 0) return;
    if (gaps_.contains(offset + bytes)) bytes += remove_gap(offset + bytes);
    const auto next = gaps_.upper_bound(offset);
    if (next != gaps_.begin() && end_of(*std::prev(next)) == offset) {
      offset = std::prev(next)->first;
      bytes += remove_gap(offset);
    }
    add_gap(offset, bytes);
  }

  size_t size() const { return size_; }

 private:
  static size_t end_of(const std::pair<const size_t, size_t>& gap) { return gap.first + gap.second; }

  void add_gap(size_t offset, size_t size) {
    if (size == 0) return;
    gaps_[offset] = size;
    by_size_.emplace(size, offset);
  }

  /// Returns the size of the gap.
  size_t remove_gap(size_t offset) {
    const size_t size = gaps_.extract(offset).mapped();
    by_size_.erase({size, offset});
    return size;
  }

  size_t grow(size_t bytes) {
    size_t offset = size_;
    if (!gaps_.empty() && end_of(*gaps_.rbegin()) == size_) {
      offset = gaps_.rbegin()->first;
      remove_gap(offset);
    }
    size_ = offset + bytes;
    return offset;
  }

  std::map<size_t, size_t> gaps_;                ///< Offset to size.
  std::set<std::pair<size_t, size_t>> by_size_;  ///< The same gaps, as size and offset.
  size_t size_ = 0;
};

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
    for (size_t time = graph.nodes().size(); reuse && time-- > 0;) note_buckets(graph.nodes()[time], time);
    for (size_t time = 0; time < graph.nodes().size(); ++time) place(graph.nodes()[time], time);
  }

  std::vector<runtime::Location> locations() const {
    std::vector<runtime::Location> result(owner_.size());
    for (ValueId id = 0; id < result.size(); ++id) {
      result[id] = places_[owner_[id]].value_or(runtime::Location{});
      result[id].offset += offset_in_owner_[id];
    }
    return result;
  }

  size_t arena_bytes() const { return arena_.size(); }

 private:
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
    if (const auto* load = node.as<Load>())
      places_[node.outputs[0]] = {load->variable.buffer, load->variable.offset};
    if (const auto* store = node.as<Store>();
        store != nullptr && !store->accumulate && reuse_ && is_whole(node.inputs[0])) {
      stores_.emplace(owner_[node.inputs[0]], std::pair(time, store->variable));
    }
  }

  /// A value whose last use is to fill a bucket is computed there, and so is one that it overwrites.
  void note_buckets(const Node& node, size_t time) {
    const auto put_in_bucket = [&](ValueId id, Slot slot) {
      if (last_use_[owner_[id]] == time && !places_[owner_[id]] && is_whole(id))
        slots_.emplace(owner_[id], slot);
    };
    if (const auto* fill = node.as<FillBucket>()) {
      for (size_t i = 0; i < node.inputs.size(); ++i)
        put_in_bucket(node.inputs[i], {node.outputs[0], fill->offsets[i]});
    } else if (node.overwrites_input() && slots_.contains(node.outputs[0]) &&
               graph_.type(node.inputs[0]) == graph_.type(node.outputs[0])) {
      put_in_bucket(node.inputs[0], slots_.at(node.outputs[0]));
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
        if (!places_[bucket]) places_[bucket] = {std::nullopt, arena_.take(bytes(bucket))};
        places_[id] = {std::nullopt, places_[bucket]->offset + offset};
      } else if (const Variable* variable = final_store(id)) {
        places_[id] = {variable->buffer, variable->offset};
      } else if (can_overwrite_input(node, id, time)) {
        places_[id] = places_[dying.front()];
        dying.erase(dying.begin());
      } else {
        places_[id] = {std::nullopt, arena_.take(bytes(id))};
      }
      if (dies(id, time)) dying.push_back(id);
    }
    for (const ValueId id : dying) arena_.release(places_[id]->offset, bytes(id));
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
  size_t bytes(ValueId id) const { return aligned(graph_.type(id).bytes()); }

  const Graph& graph_;
  bool reuse_;
  ValueIds owner_;  ///< For a view, the value that owns its memory; otherwise the value itself.
  std::vector<size_t> offset_in_owner_;
  std::vector<size_t> last_use_;
  std::vector<std::optional<runtime::Location>> places_;
  std::map<ValueId, std::pair<size_t, Variable>> stores_;
  std::map<ValueId, Slot> slots_;
  ArenaAllocator arena_;
};

}  // namespace

runtime::Plan plan_memory(Graph graph, bool reuse) {
  runtime::Plan plan{std::move(graph)};
  const MemoryPlanner planner(plan.graph, reuse);
  plan.locations = planner.locations();
  plan.arena_bytes = planner.arena_bytes();
  return plan;
}

}  // namespace trainer::compiler
