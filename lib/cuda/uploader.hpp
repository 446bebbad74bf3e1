#pragma once

#include <array>
#include <span>

#include "cuda/resources.hpp"

namespace trainer::cuda {

/// The most that `write_by_kernel` takes.
inline constexpr size_t small_write_bytes = 32;

/// The bytes travel as a kernel's argument, so they need no pinned memory that must outlive the call.
void write_by_kernel(std::byte* to, std::span<const std::byte> bytes, const Stream& stream);

/// Brings one variable's batches to the GPU while it is still working on the batch before.
class Uploader {
 public:
  void write(std::byte* to, std::span<const std::byte> bytes, int threads, const Stream& copy,
             const Stream& compute);

 private:
  struct Slot {
    Memory pinned{Memory::Kind::pinned};
    Event sent;
  };

  std::array<Slot, 2> slots_;
  size_t writes_ = 0;
  Memory landing_;
  Event taken_;
};

}  // namespace trainer::cuda
