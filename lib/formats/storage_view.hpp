#pragma once

#include <string>
#include <string_view>

#include "formats/scalar.hpp"

namespace trainer::formats {

/// Where a tensor's values lie in its storage, as PyTorch's files describe it. Counts are in elements.
struct StorageView {
  int64_t offset = 0;
  Shape shape;
  Shape strides;

  /// Of its last element. A double cannot overflow, whatever a file claims.
  double last_position() const;
  bool lies_within(size_t count) const;
  /// Converts to a row-major tensor of f32, i64 or booleans. `where` names it in errors.
  HostTensor read(std::string_view storage, const Scalar& scalar, DType dtype,
                  const std::string& where) const;
};

}  // namespace trainer::formats
