#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "tensor/layout.hpp"

namespace trainer {

using Shape = std::vector<int64_t>;

/// Refuses a shape so large that byte counts could overflow.
int64_t element_count(const Shape& shape);
/// The same as a double, which no shape that a file claims can overflow.
double claimed_count(const Shape& shape);
std::string to_string(const Shape& shape);
Shape with_batch(int64_t batch, Shape sample);
Shape without_batch(const Shape& shape);
/// Without its axes of size 1, which do not change the order of the values.
Shape squeezed(Shape shape);

/// Axis i of the result is axis dims[i] of `shape`.
Shape permuted(const Shape& shape, const Axes& dims);

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

enum class DType { f32, f64, i32, i64, bf16, f16, boolean };

constexpr bool is_half(DType dtype) { return dtype == DType::bf16 || dtype == DType::f16; }

constexpr bool is_floating(DType dtype) {
  return is_half(dtype) || dtype == DType::f32 || dtype == DType::f64;
}

size_t size_of(DType dtype);

/// Calls visit(T{}) with the C++ type of a dtype that has one, which the half precisions do not.
template <class Visit>
auto with_element_type(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::f32: return visit(float{});
    case DType::f64: return visit(double{});
    case DType::i32: return visit(int32_t{});
    case DType::i64: return visit(int64_t{});
    case DType::boolean: return visit(bool{});
    case DType::bf16:
    case DType::f16: break;
  }
  throw std::logic_error("half precision must be cast to fp32 first");
}

/// The same with an unsigned integer of the dtype's size, for code that only moves elements.
template <class Visit>
auto with_element_bits(DType dtype, const Visit& visit) {
  switch (size_of(dtype)) {
    case 1: return visit(uint8_t{});
    case 2: return visit(uint16_t{});
    case 4: return visit(uint32_t{});
    default: return visit(uint64_t{});
  }
}

/// A dense tensor's description, without its data. The shape is always PyTorch's.
struct TensorType {
  Shape shape;
  DType dtype = DType::f32;
  Layout layout;

  size_t rank() const { return shape.size(); }
  int64_t elements() const { return element_count(shape); }
  size_t bytes() const { return static_cast<size_t>(elements()) * size_of(dtype); }
  /// For each axis, in elements.
  Shape strides() const;
  /// Memory seen as a matrix: a row runs along the innermost axis. In a channels-last image it is one pixel.
  int64_t columns() const { return shape.empty() ? 1 : shape[layout.innermost(rank())]; }
  int64_t rows() const { return elements() / columns(); }

  TensorType with_layout(Layout other) const { return {shape, dtype, std::move(other)}; }
  TensorType with_dtype(DType other) const { return {shape, other, layout}; }
  TensorType channels_last() const { return with_layout(Layout::channels_last(rank())); }
  /// Whether its elements lie in the order of that layout. Axes of size 1 make no difference.
  bool lies_as(const Layout& other) const;
  auto operator<=>(const TensorType&) const = default;
};

struct HostTensor {
  TensorType type;
  std::vector<std::byte> data;

  HostTensor() = default;
  explicit HostTensor(TensorType tensor_type) : type(std::move(tensor_type)), data(type.bytes()) {}

  template <class T>
  std::span<T> as() {
    return {reinterpret_cast<T*>(data.data()), data.size() / sizeof(T)};
  }
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(data.data()), data.size() / sizeof(T)};
  }
};

bool all_finite(const HostTensor& tensor);
bool has_nan(const HostTensor& tensor);
/// Between fp32 and bf16. Any other dtype must stay as it is.
HostTensor converted(HostTensor tensor, DType dtype);
/// Row-major, unless told otherwise.
HostTensor contiguous(HostTensor tensor, const Layout& layout = {});

/// Writes the transpose of the `rows` x `columns` matrix `from`.
void transpose(const float* from, int64_t rows, int64_t columns, float* to);

}  // namespace trainer
