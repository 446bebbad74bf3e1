#pragma once

#include <deque>
#include <memory>

#include "cuda/blas.hpp"
#include "cuda/collectives.hpp"
#include "cuda/convolutions.hpp"
#include "cuda/small_writes.hpp"
#include "runtime/plan.hpp"

namespace trainer::cuda {

/// What all of a backend's programs share.
struct DeviceState {
  explicit DeviceState(size_t workspace_limit) : convolutions(compute, workspace_limit) {}

  std::byte* address(const runtime::Location& location) const {
    return (location.buffer ? buffers.at(*location.buffer) : arena).at(location.offset);
  }
  std::byte* address(const graph::Variable& variable) const {
    return buffers.at(variable.buffer).at(variable.offset);
  }

  /// Allocates what has been reserved.
  void commit() {
    for (Memory& buffer : buffers) {
      if (!buffer.commit()) continue;
      CHECKED(cudaMemsetAsync(buffer.at(), 0, buffer.size(), compute.get()));
      ++layout;
    }
    for (Memory* memory : {&arena, &scratch}) layout += memory->commit() ? 1 : 0;
  }

  Watchdog::Watch watch() const { return Watchdog::Watch(collectives ? collectives->watchdog() : nullptr); }

  Stream compute;
  SmallWrites small_writes{compute};
  Blas blas{compute};
  Convolutions convolutions;
  std::deque<Memory> buffers;
  Memory arena;
  Memory scratch;
  uint64_t layout = 1;                       ///< Changes whenever an address does.
  std::unique_ptr<Collectives> collectives;  ///< Null for a single rank, unless NCCL was asked for.
};

}  // namespace trainer::cuda
