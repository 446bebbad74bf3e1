#pragma once

#include <span>

#include "cuda/resources.hpp"

namespace trainer::cuda {

/// Collects writes of a few bytes, such as the lr. They travel together as one kernel's argument, so they
/// need no pinned memory that must outlive the call.
class SmallWrites {
 public:
  static constexpr size_t max_bytes = 32;
  static constexpr unsigned max_writes = 16;

  struct Write {
    std::byte* to;
    unsigned count;
    std::byte bytes[max_bytes];
  };

  struct List {
    Write writes[max_writes];
    unsigned size;
  };

  explicit SmallWrites(const Stream& stream) : stream_(stream) {}

  void add(std::byte* to, std::span<const std::byte> bytes);
  /// Call it before anything else uses the variables, or moves them.
  void flush();

 private:
  const Stream& stream_;
  List list_{};
};

}  // namespace trainer::cuda
