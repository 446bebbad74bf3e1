#include "engine/program_cache.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace trainer::engine {

const ProgramCache::Entry& ProgramCache::get(const Key& key, const std::function<Planned()>& plan) {
  auto found = programs_.find(key);
  if (found == programs_.end()) {
    if (std::holds_alternative<InferenceStep>(key)) make_room_for_inference();
    const Planned planned = plan();
    const runtime::Traffic traffic = runtime::traffic_of(planned.plan);
    check_order(key, traffic);
    backend_.allocate(storage_);
    found = programs_.emplace(key, Entry{backend_.lower(planned.plan), planned.output_shapes, traffic.bytes})
                .first;
  }
  found->second.last_use = ++uses_;
  return found->second;
}

// Ranks run programs for different batches side by side. If those took the shards in different orders, the
// ranks would mix up their weights without any error.
void ProgramCache::check_order(const Key& key, const runtime::Traffic& traffic) {
  Key family = key;
  if (const auto* step = std::get_if<MicroStep>(&key)) family = MicroStep{.phase = step->phase};
  if (const auto* step = std::get_if<InferenceStep>(&key)) family = InferenceStep{step->dataset};
  if (first_traffic_.try_emplace(family, traffic).first->second.shards != traffic.shards)
    refuse(
        "the model reads its weights in another order for batches of another size, so it cannot be sharded");
}

void ProgramCache::make_room_for_inference() {
  // Keys are ordered by their alternative first, so the inference programs come last.
  const auto first = programs_.lower_bound(InferenceStep());
  if (static_cast<size_t>(std::distance(first, programs_.end())) < max_inference_programs) return;
  programs_.erase(std::min_element(first, programs_.end(), [](const auto& a, const auto& b) {
    return a.second.last_use < b.second.last_use;
  }));
}

}  // namespace trainer::engine
