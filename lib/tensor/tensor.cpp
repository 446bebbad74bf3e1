#include "tensor/tensor.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/contains.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "tensor/half.hpp"
#include "tensor/strided_loop.hpp"

namespace trainer {
namespace {

constexpr double max_elements = 0x1p46;

/// Works on one slice of the outermost axis at a time where that axis stays outermost, since a second copy of
/// a checkpoint's tensors would cost more in page faults than the work does.
template <class T>
void rearrange(std::span<T> values, TensorType from, TensorType to) {
  const size_t outermost = from.layout.order(from.rank())[0];
  if (outermost == to.layout.order(to.rank())[0]) from.shape[outermost] = to.shape[outermost] = 1;
  const StridedLoop<1> loop(to, {from});
  const int64_t stride = loop.inner_strides()[0];
  std::vector<T> slice(to.elements());
  for (T* result = values.data(); result != values.data() + values.size(); result += slice.size()) {
    std::copy_n(result, slice.size(), slice.begin());
    loop.for_each_run(0, std::ssize(slice), [&](int64_t first, const auto& offsets, int64_t length) {
      for (int64_t i = 0; i < length; ++i) result[first + i] = slice[offsets[0] + i * stride];
    });
  }
}

template <class Float, class Stored>
bool all_pass(std::span<const Stored> values, auto test) {
  // With no early exit the loop is vectorised.
  int passed = 1;
  for (const Stored value : values) passed &= static_cast<int>(test(static_cast<Float>(value)));
  return passed != 0;
}

bool all_floats_pass(const HostTensor& tensor, auto test) {
  const DType dtype = tensor.type.dtype;
  if (dtype == DType::bf16) return all_pass<float>(tensor.as<Bfloat16>(), test);
  if (dtype == DType::f16) return all_pass<float>(tensor.as<Float16>(), test);
  if (dtype == DType::f64) return all_pass<double>(tensor.as<double>(), test);
  return dtype != DType::f32 || all_pass<float>(tensor.as<float>(), test);
}

}  // namespace

double claimed_count(const Shape& shape) {
  // Infinity times 0 would be NaN.
  if (contains(shape, 0)) return 0;
  double count = 1;
  for (const int64_t size : shape) count *= static_cast<double>(size);
  return count;
}

int64_t element_count(const Shape& shape) {
  const double count = claimed_count(shape);
  if (count > max_elements) {
    throw ShapeError(fmt::format("a tensor of {} needs {} and cannot fit in memory", to_string(shape),
                                 format_bytes(count * 4)));
  }
  return static_cast<int64_t>(count);
}

std::string to_string(const Shape& shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

Shape with_batch(int64_t batch, Shape sample) {
  sample.insert(sample.begin(), batch);
  return sample;
}

Shape without_batch(const Shape& shape) { return {shape.begin() + 1, shape.end()}; }

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

Shape permuted(const Shape& shape, const Axes& dims) {
  Shape result;
  for (const size_t axis : dims) result.push_back(shape[axis]);
  return result;
}

size_t size_of(DType dtype) {
  if (dtype == DType::boolean) return 1;
  if (is_half(dtype)) return 2;
  return dtype == DType::f64 || dtype == DType::i64 ? 8 : 4;
}

Shape TensorType::strides() const {
  Shape result(rank());
  const Axes order = layout.order(rank());
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); stride *= shape[*axis++]) result[*axis] = stride;
  return result;
}

bool TensorType::lies_as(const Layout& other) const {
  const auto long_axes = [this](const Layout& of) {
    Axes order = of.order(rank());
    std::erase_if(order, [this](size_t axis) { return shape[axis] == 1; });
    return order;
  };
  return long_axes(layout) == long_axes(other);
}

bool all_finite(const HostTensor& tensor) {
  return all_floats_pass(tensor, [](auto value) { return std::isfinite(value); });
}

bool has_nan(const HostTensor& tensor) {
  return !all_floats_pass(tensor, [](auto value) { return !std::isnan(value); });
}

HostTensor converted(HostTensor tensor, DType dtype) {
  if (tensor.type.dtype == dtype) return tensor;
  HostTensor result(tensor.type.with_dtype(dtype));
  if (tensor.type.dtype == DType::f32 && dtype == DType::bf16) {
    std::ranges::transform(tensor.as<float>(), result.as<Bfloat16>().begin(),
                           [](float x) { return Bfloat16(x); });
  } else if (tensor.type.dtype == DType::bf16 && dtype == DType::f32) {
    std::ranges::transform(tensor.as<Bfloat16>(), result.as<float>().begin(),
                           [](Bfloat16 x) { return static_cast<float>(x); });
  } else {
    throw std::logic_error("only fp32 and bf16 are converted on the host");
  }
  return result;
}

HostTensor contiguous(HostTensor tensor, const Layout& layout) {
  if (!tensor.type.lies_as(layout)) {
    with_element_bits(tensor.type.dtype, [&]<class T>(T /*bits*/) {
      rearrange(tensor.as<T>(), tensor.type, tensor.type.with_layout(layout));
    });
  }
  tensor.type.layout = layout;
  return tensor;
}

void transpose(const float* from, int64_t rows, int64_t columns, float* to) {
  if (rows == 1 || columns == 1) {
    std::copy_n(from, rows * columns, to);
    return;
  }
  // With a constant for the planes of a colour image, the compiler interleaves whole vectors.
  if (constexpr int64_t colours = 3; rows == colours) {
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = 0; row < colours; ++row) to[column * colours + row] = from[row * columns + column];
    }
    return;
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column)
      to[column * rows + row] = from[row * columns + column];
  }
}

}  // namespace trainer
