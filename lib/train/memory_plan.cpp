#include "train/memory_plan.hpp"

#include <algorithm>
#include <array>

#include "base/host.hpp"
#include "base/text.hpp"

namespace trainer::train {

void MemoryPlan::add(const graph::Storage& storage) {
  for (const graph::Storage::Buffer& buffer : storage.buffers()) add(buffer.purpose, buffer.bytes);
}

void MemoryPlan::add(const std::string& purpose, size_t bytes) {
  auto part =
      std::find_if(parts_.begin(), parts_.end(), [&](const auto& entry) { return entry.first == purpose; });
  if (part == parts_.end()) part = parts_.emplace(part, purpose, 0);
  part->second += static_cast<double>(bytes);
}

double MemoryPlan::total() const {
  double bytes = 0;
  for (const auto& part : parts_) bytes += part.second;
  return bytes;
}

std::string MemoryPlan::to_string() const {
  Strings parts;
  for (const auto& [purpose, bytes] : parts_) {
    if (bytes > 0) parts.push_back(fmt::format("{} {}", purpose, format_bytes(bytes)));
  }
  return fmt::format("{} ({})", format_bytes(total()), join(parts));
}

void MemoryPlan::check(comm::Communicator& world) const {
  std::array<double, 2> on_host{total(), 1};
  world.sum_on_host(on_host);
  world.together([&] {
    const auto limit = static_cast<double>(host::memory_limit());
    if (on_host[0] <= limit) return;
    const std::string all_ranks =
        fmt::format(", {} for this host's {} ranks", format_bytes(on_host[0]), on_host[1]);
    refuse(
        "the run does not fit in memory: it needs {}{}, but there is {}; a smaller train.batch_size shrinks "
        "the activations",
        to_string(), on_host[1] > 1 ? all_ranks : "", format_bytes(limit));
  });
}

}  // namespace trainer::train
