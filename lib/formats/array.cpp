#include "formats/array.hpp"

#include <functional>
#include <numeric>

#include "base/error.hpp"

namespace trainer::formats {

const char* Array::row_data(int64_t row) const {
  return data.view.data() + row * (element_count(shape) / rows() + row_gap) * scalar.bytes;
}

template <class T>
void Array::read_row(int64_t row, T* values) const {
  const int64_t count = element_count(shape) / rows();
  const auto width = static_cast<int64_t>(scalar.bytes);
  if (!fortran_order || shape.size() == 1) {
    decode(scalar, row_data(row), count, 1, values);
    return;
  }
  Shape strides(shape.size() - 1);
  std::partial_sum(shape.begin(), shape.end() - 1, strides.begin(), std::multiplies<>());
  decode_strided(scalar, data.view.data() + row * width, row_shape(), strides, values);
}

template void Array::read_row(int64_t row, float* values) const;
template void Array::read_row(int64_t row, double* values) const;
template void Array::read_row(int64_t row, int64_t* values) const;

double claimed_bytes(const Shape& shape, const Scalar& scalar) {
  return claimed_count(shape) * static_cast<double>(scalar.bytes);
}

void check_size(const Array& array) {
  const double claimed = claimed_bytes(array.shape, array.scalar);
  if (array.shape.empty() || claimed == 0) {
    refuse("{} holds no samples: its shape is {}", array.file.string(), to_string(array.shape));
  }
  if (claimed != static_cast<double>(array.data.view.size())) {
    refuse("{} is cut short or damaged: its header claims {} ({:.0f} bytes), but {} bytes follow",
           array.file.string(), to_string(array.shape), claimed, array.data.view.size());
  }
}

}  // namespace trainer::formats
