#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "tensor/tensor.hpp"

namespace trainer::graph {

using BufferId = size_t;

/// Every tensor is aligned to this many bytes, because vendor libraries offer their best kernels only then.
inline constexpr size_t alignment = 256;

constexpr size_t aligned(size_t bytes) { return (bytes + alignment - 1) / alignment * alignment; }

/// The optimizer works on this many elements at a time, and shards are cut only between such chunks.
inline constexpr int64_t chunk_elements = 4096;

/// A tensor that outlives a program: a slice of one of the backend's buffers.
struct Variable {
  BufferId buffer = 0;
  size_t offset = 0;
  TensorType type;
};

/// Where every variable is in the buffers. It contains no data: a backend allocates the buffers, filled with
/// zeros.
class Storage {
 public:
  struct Buffer {
    std::string purpose;
    bool streamed =
        false;  ///< The host fills it for each batch, so a device keeps a second copy to load ahead.
    size_t bytes = 0;
  };

  BufferId add_buffer(std::string purpose, bool streamed = false) {
    buffers_.push_back({std::move(purpose), streamed});
    return buffers_.size() - 1;
  }

  Variable add(BufferId buffer, TensorType type) {
    const size_t offset = buffers_[buffer].bytes;
    buffers_[buffer].bytes += aligned(type.bytes());
    return {buffer, offset, std::move(type)};
  }

  /// A variable at the start of a buffer that is reused for tensors of different sizes. The buffer grows if
  /// needed.
  Variable fit(BufferId buffer, TensorType type) {
    buffers_[buffer].bytes = std::max(buffers_[buffer].bytes, aligned(type.bytes()));
    return {buffer, 0, std::move(type)};
  }

  void resize(BufferId buffer, size_t bytes) { buffers_[buffer].bytes = bytes; }

  /// A whole buffer of floats as one flat tensor, padding included.
  Variable flat(BufferId buffer) const {
    return {buffer, 0, {{static_cast<int64_t>(buffers_[buffer].bytes / sizeof(float))}}};
  }

  const std::vector<Buffer>& buffers() const { return buffers_; }

 private:
  std::vector<Buffer> buffers_;
};

}  // namespace trainer::graph
