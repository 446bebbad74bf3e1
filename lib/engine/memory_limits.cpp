#include "engine/memory_limits.hpp"

#include <algorithm>

#include "base/host.hpp"

namespace trainer::engine {

MemoryLimits::MemoryLimits(std::optional<double> max_memory, const runtime::Backend& backend,
                           comm::Communicator& world, bool is_elsewhere) {
  double ranks_on_host = 1;
  world.sum_on_host({&ranks_on_host, 1});
  const std::optional<size_t> on_device = backend.device_memory();
  if (max_memory) {
    limits_.push_back({.budget = on_device ? &MemoryPlan::device : &MemoryPlan::host,
                       .bytes = *max_memory,
                       .in_words = "train.max_memory is " + format_bytes(*max_memory),
                       .usable_share = 1});
    if (is_elsewhere) return;
  }
  if (on_device) {
    const auto bytes = static_cast<double>(*on_device);
    limits_.push_back({&MemoryPlan::device, bytes, format_bytes(bytes) + " is free"});
  }
  const auto on_host = static_cast<double>(host::memory_limit());
  // `ulimit -d` leaves out the program's code.
  if (const auto own = static_cast<double>(host::process_memory_limit()); own < on_host)
    limits_.push_back(
        {&MemoryPlan::host, own + program_bytes, "ulimit allows a process " + format_bytes(own)});
  limits_.push_back(
      {&MemoryPlan::host, on_host, "there is " + format_bytes(on_host), static_cast<int>(ranks_on_host)});
}

std::optional<std::string> MemoryLimits::obstacle(const MemoryPlan& plan) const {
  for (const Limit& limit : limits_) {
    if (limit.need(plan) <= limit.bytes) continue;
    const std::string all_ranks =
        fmt::format(", {} for this host's {} ranks", format_bytes(limit.need(plan)), limit.ranks);
    return fmt::format("does not fit in {}memory: it needs {}{}, but {}",
                       limit.budget == &MemoryPlan::device ? "GPU " : "", (plan.*limit.budget).to_string(),
                       limit.ranks > 1 ? all_ranks : "", limit.in_words);
  }
  return std::nullopt;
}

bool MemoryLimits::has_room_for(size_t bytes, const MemoryPlan& plan) const {
  return std::ranges::all_of(limits_, [&](const Limit& limit) {
    return limit.budget != &MemoryPlan::host ||
           limit.need(plan) + static_cast<double>(bytes) <= limit.bytes * limit.usable_share;
  });
}

bool MemoryLimits::holds_all_but_update(const MemoryPlan& plan) const {
  return std::ranges::all_of(limits_, [&](const Limit& limit) {
    const size_t update = limit.budget == &MemoryPlan::host ? plan.update_bytes * limit.ranks : 0;
    return limit.need(plan) - static_cast<double>(update) <= limit.bytes;
  });
}

}  // namespace trainer::engine
