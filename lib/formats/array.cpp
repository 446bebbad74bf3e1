#include "formats/array.hpp"

#include "base/error.hpp"

namespace trainer::formats {

void Array::read_row(int64_t row, float* values) const {
  const int64_t count = element_count(shape) / rows();
  const auto width = static_cast<int64_t>(scalar.bytes);
  if (!fortran_order || shape.size() == 1) {
    decode(scalar, data.view.data() + row * (count + row_gap) * width, count, 1, values);
    return;
  }
  const int64_t run = shape.back();
  for (int64_t start = 0; start < count; start += run) {
    int64_t offset = 0;
    int64_t rest = start / run;
    for (size_t axis = shape.size() - 2; axis > 0; --axis) {
      offset = offset * shape[axis] + rest % shape[axis];
      rest /= shape[axis];
    }
    decode(scalar, data.view.data() + (offset * rows() + row) * width, run, count / run * rows(),
           values + start);
  }
}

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
