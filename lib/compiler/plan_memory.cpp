#include <algorithm>
#include <map>
#include <numeric>

#include "base/contains.hpp"
#include "compiler/passes.hpp"

namespace trainer::compiler {
namespace {

using namespace graph;

/// Best fit over a growing address range.
class ArenaAllocator {
 public:
  size_t take(size_t bytes) {
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      if (gap->second >= bytes && (best == gaps_.end() || gap->second < best->second)) best = gap;
    }
    if (best == gaps_.end()) return grow(bytes);
    const auto [offset, size] = *best;
    gaps_.erase(best);
    if (size > bytes) gaps_[offset + bytes] = size - bytes;
    return offset;
  }

  void release(size_t offset, size_t bytes) {
    if (bytes == 0) return;
    auto gap = gaps_.emplace(offset, bytes).first;
    if (gap != gaps_.begin() && end_of(*std::prev(gap)) == offset) --gap;
    for (auto next = std::next(gap); next != gaps_.end() && next->first == end_of(*gap);
         next = gaps_.erase(next)) {
      gap->second += next->second;
    }
  }

  size_t size() const { return size_; }

 private:
  static size_t end_of(const std::pair<const size_t, size_t>& gap) { return gap.first + gap.second; }

  size_t grow(size_t bytes) {
    size_t offset = size_;
    if (!gaps_.empty() && end_of(*gaps_.rbegin()) == size_) {
      offset = gaps_.rbegin()->first;
      gaps_.erase(offset);
    }
    size_ = offset + bytes;
    return offset;
  }

  std::map<size_t, size_t> gaps_;  ///< Offset to size.
  size_t size_ = 0;
};

class MemoryPlanner {
 public:
  MemoryPlanner(const Graph& graph, bool reuse)
      : graph_(graph),
        reuse_(reuse),
        owner_(graph.value_count()),
        last_use_(graph.value_count()),
        places_(graph.value_count()) {
    std::iota(owner_.begin(), owner_.end(), 0);
    for (size_t time = 0; time < graph.nodes().size(); ++time) survey(graph.nodes()[time], time);
    for (size_t time = 0; time < graph.nodes().size(); ++time) place(graph.nodes()[time], time);
  }

  std::vector<runtime::Location> locations() const {
    std::vector<runtime::Location> result;
    for (const ValueId owner : owner_) result.push_back(places_[owner].value_or(runtime::Location{}));
    return result;
  }

  size_t arena_bytes() const { return arena_.size(); }

 private:
  void survey(const Node& node, size_t time) {
    if (node.as<Reshape>() != nullptr) owner_[node.outputs[0]] = owner_[node.inputs[0]];
    for (const ValueId id : node.inputs) last_use_[owner_[id]] = time;
    for (const ValueId id : node.outputs) last_use_[owner_[id]] = time;
    if (const auto* load = node.as<Load>())
      places_[node.outputs[0]] = {load->variable.buffer, load->variable.offset};
    if (const auto* store = node.as<Store>(); store != nullptr && !store->accumulate && reuse_) {
      stores_.emplace(owner_[node.inputs[0]], std::pair(time, store->variable));
    }
  }

  void place(const Node& node, size_t time) {
    ValueIds dying;
    for (const ValueId id : node.inputs) {
      if (dies(owner_[id], time) && !contains(dying, owner_[id])) dying.push_back(owner_[id]);
    }
    for (const ValueId id : node.outputs) {
      if (places_[owner_[id]]) continue;
      if (const Variable* variable = final_store(id)) {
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

  /// A value that is read after its store cannot live in the variable: a reduction may be changing it by
  /// then.
  const Variable* final_store(ValueId id) const {
    const auto store = stores_.find(id);
    return store != stores_.end() && store->second.first == last_use_[id] ? &store->second.second : nullptr;
  }

  bool can_overwrite_input(const Node& node, ValueId output, size_t time) const {
    return node.overwrites_input() && output == node.outputs[0] && dies(owner_[node.inputs[0]], time) &&
           graph_.type(node.inputs[0]) == graph_.type(output);
  }

  bool dies(ValueId owner, size_t time) const {
    return reuse_ && last_use_[owner] == time && !places_[owner]->buffer;
  }
  size_t bytes(ValueId id) const { return aligned(graph_.type(id).bytes()); }

  const Graph& graph_;
  bool reuse_;
  ValueIds owner_;  ///< For a view, the value whose memory it shows; otherwise the value itself.
  std::vector<size_t> last_use_;
  std::vector<std::optional<runtime::Location>> places_;
  std::map<ValueId, std::pair<size_t, Variable>> stores_;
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
