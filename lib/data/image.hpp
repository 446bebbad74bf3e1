#pragma once

#include <array>
#include <vector>

#include "formats/images/raster.hpp"
#include "tensor/tensor.hpp"

namespace trainer::data {

using formats::Box;
/// Height, then width.
using Size = std::array<int64_t, 2>;

/// The floats of one sample's input or target: an image, or a tensor of any other shape.
struct Image {
  Shape shape;                ///< As users see it: CxHxW, or HxW for a mask.
  std::vector<float> values;  ///< With channels last if it has three or more axes; else row-major.

  static Image blank(const Shape& shape) { return {shape, std::vector<float>(element_count(shape))}; }
  /// From values in PyTorch's order.
  static Image from_planes(Image planes);
  /// Scales bytes to [0, 1]. They are in PyTorch's order if `are_planes`, and else in that of `values`.
  static Image from_bytes(const Shape& shape, const uint8_t* bytes, bool are_planes);
  void copy_as_planes(float* planes) const;

  int64_t channels() const { return shape.empty() || shape.size() == 2 ? 1 : shape[0]; }
  int64_t height() const { return shape[shape.size() - 2]; }
  int64_t width() const { return shape.back(); }
  Size size() const { return {height(), width()}; }
  float* at(int64_t y, int64_t x = 0) { return values.data() + (y * width() + x) * channels(); }

  /// The same channels at another size.
  Shape shape_at(Size size) const;
};

enum class Padding { constant, edge, reflect, symmetric };

/// The box may reach outside the image, which is then padded. `fills` has one value, or one for each channel.
void crop(Image& image, const Box& box, Padding mode, const std::vector<double>& fills);
void mirror_columns(Image& image);
void mirror_rows(Image& image);

}  // namespace trainer::data
