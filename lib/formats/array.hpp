#pragma once

#include <optional>

#include "base/files.hpp"
#include "base/text.hpp"
#include "formats/scalar.hpp"
#include "tensor/tensor.hpp"

namespace trainer::formats {

/// The order of the axes in an array of images.
enum class AxisOrder { nchw, nhwc };

/// An array in a file. It is read one row at a time, where a row is one index of the first axis.
struct Array {
  Path file;
  Bytes data;
  Scalar scalar;
  Shape shape;
  bool fortran_order = false;
  int64_t row_gap = 0;    ///< Numbers to skip between rows, where a file interleaves two arrays.
  bool is_mapped = true;  ///< False if it was decompressed into memory.

  int64_t rows() const { return shape.front(); }
  Shape row_shape() const { return without_batch(shape); }
  /// Reads a row as float, double or int64_t, in row-major order regardless of the file's order.
  template <class T>
  void read_row(int64_t row, T* values) const;
  bool holds_bytes() const { return scalar.kind == Scalar::Kind::unsigned_integer && scalar.bytes == 1; }
  /// Where a row starts, unless the array is in Fortran order.
  const char* row_data(int64_t row) const;
};

struct ArrayPair {
  Array inputs;
  Array targets;
};

double claimed_bytes(const Shape& shape, const Scalar& scalar);

/// Refuses an array without rows, or whose data is not the size that its header claims.
void check_size(const Array& array);

/// MNIST's format, plain or gzipped.
Array read_idx(const Path& file);
/// `file` is for errors.
Array parse_npy(const Path& file, Bytes bytes);
/// An .npy file, or an array of an .npz archive, as in data.npz:x. If the path names none and the archive has
/// several, it takes the only one that has one of `usual_names`.
Array read_npy(const Path& path, const Strings& usual_names = {});
/// data.npz for data.npz:x, and else the path itself.
Path file_of_array(const Path& path);
/// The header of an npy file of fp32 values.
std::string npy_header(const Shape& shape);

}  // namespace trainer::formats
