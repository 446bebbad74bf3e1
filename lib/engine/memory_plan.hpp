#pragma once

#include <string>
#include <utility>
#include <vector>

#include "engine/steps.hpp"

namespace trainer::engine {

/// The executable, its libraries and MPI's buffers, as measured with a tiny model.
inline constexpr size_t program_bytes = 40 << 20;

/// Bytes by purpose.
class Budget {
 public:
  void add(const std::string& purpose, size_t bytes);
  double total() const;
  /// The total, and its parts in brackets.
  std::string to_string() const;

 private:
  std::vector<std::pair<std::string, double>> parts_;
};

/// What one rank will hold.
struct MemoryPlan {
  Budget host;
  Budget device;  ///< Empty if the device has no memory of its own.
  /// What the host holds for the samples of the current update, and of the one being prefetched.
  size_t update_bytes = 0;
};

size_t largest_arena(std::span<const runtime::Plan> plans);
MemoryPlan plan_memory(const Steps& steps, size_t arena_bytes, size_t workspace_bytes);
/// The copy that the first rank needs in order to write a checkpoint while training goes on.
size_t checkpoint_bytes(const Steps& steps);

}  // namespace trainer::engine
