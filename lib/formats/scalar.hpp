#pragma once

#include <cstddef>
#include <cstdint>

namespace trainer::formats {

/// How a file stores one number.
struct Scalar {
  enum class Kind { boolean, unsigned_integer, signed_integer, floating, bfloat };

  Kind kind = Kind::unsigned_integer;
  size_t bytes = 1;
  bool big_endian = false;

  bool is_supported() const;
  bool is_integer() const { return kind != Kind::floating && kind != Kind::bfloat; }
};

/// Converts `count` numbers that lie `stride` numbers apart, at any alignment.
void decode(const Scalar& scalar, const char* from, int64_t count, int64_t stride, float* to);
void decode(const Scalar& scalar, const char* from, int64_t count, int64_t stride, int64_t* to);

}  // namespace trainer::formats
