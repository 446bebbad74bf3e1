#pragma once

#include <array>
#include <span>

#include "cuda/resources.hpp"

namespace trainer::cuda {

/// Uploads one variable's batches while the GPU is still working on the previous batch.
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
