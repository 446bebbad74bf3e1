#include "formats/storage_view.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace trainer::formats {

double StorageView::last_position() const {
  auto last = static_cast<double>(offset);
  for (size_t axis = 0; axis < shape.size(); ++axis)
    last += (static_cast<double>(shape[axis]) - 1) * static_cast<double>(strides[axis]);
  return last;
}

bool StorageView::lies_within(size_t count) const {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 0 || strides[axis] < 0) return false;
  }
  return offset >= 0 && (claimed_count(shape) == 0 || last_position() < static_cast<double>(count));
}

HostTensor StorageView::read(std::string_view storage, const Scalar& scalar, DType dtype,
                             const std::string& where) const {
  if (!lies_within(storage.size() / scalar.bytes))
    refuse("{} is damaged: its values lie outside the file", where);
  HostTensor tensor({shape, dtype});
  if (tensor.data.empty()) return tensor;
  const char* first = storage.data() + offset * scalar.bytes;
  if (dtype == DType::i64) {
    decode_strided(scalar, first, shape, strides, tensor.as<int64_t>().data());
  } else if (dtype == DType::boolean) {
    std::vector<float> values(tensor.data.size());
    decode_strided(scalar, first, shape, strides, values.data());
    std::ranges::transform(values, tensor.as<bool>().begin(), [](float value) { return value != 0; });
  } else {
    decode_strided(scalar, first, shape, strides, tensor.as<float>().data());
  }
  return tensor;
}

}  // namespace trainer::formats
