#include "data/image.hpp"

#include <algorithm>

namespace trainer::data {
namespace {

/// Which pixel of the image appears at `position` once an axis is padded; -1 for the fill value.
int64_t padded_index(int64_t position, int64_t size, Padding mode) {
  if (position >= 0 && position < size) return position;
  if (mode == Padding::constant) return -1;
  if (mode == Padding::edge || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
  const int64_t repeats_edge = mode == Padding::symmetric ? 1 : 0;
  const int64_t period = 2 * (size - 1 + repeats_edge);
  const int64_t phase = (position % period + period) % period;
  return phase < size ? phase : period - phase - repeats_edge;
}

/// `channels` may be a compile-time constant, which lets the compiler move a pixel in one piece.
template <class Count>
void mirror_columns(Image& image, Count channels) {
  for (int64_t y = 0; y < image.height(); ++y) {
    for (float *left = image.at(y), *right = image.at(y, image.width() - 1); left < right;
         left += channels, right -= channels) {
      std::swap_ranges(left, left + channels, right);
    }
  }
}

}  // namespace

Image Image::from_planes(Image planes) {
  const int64_t channels = planes.channels();
  if (channels == 1 || planes.shape.size() == 1) return planes;
  Image image = blank(planes.shape);
  transpose(planes.values.data(), channels, std::ssize(planes.values) / channels, image.values.data());
  return image;
}

Image Image::from_bytes(const Shape& shape, const uint8_t* bytes, bool are_planes) {
  // One pass through a table is faster than converting, dividing and interleaving in turn.
  static const auto fractions = [] {
    std::array<float, UINT8_MAX + 1> table{};
    for (size_t byte = 0; byte < table.size(); ++byte) table[byte] = static_cast<float>(byte) / UINT8_MAX;
    return table;
  }();
  Image image = blank(shape);
  const int64_t planes = are_planes && shape.size() > 2 ? shape[0] : 1;
  const int64_t area = std::ssize(image.values) / planes;
  for (int64_t plane = 0; plane < planes; ++plane) {
    float* const to = image.values.data() + plane;
#pragma GCC unroll 8
    for (int64_t i = 0; i < area; ++i) to[i * planes] = fractions[bytes[plane * area + i]];
  }
  return image;
}

void Image::copy_as_planes(float* planes) const {
  if (!values.empty()) transpose(values.data(), std::ssize(values) / channels(), channels(), planes);
}

Shape Image::shape_at(Size size) const {
  return shape.size() == 2 ? Shape{size[0], size[1]} : Shape{channels(), size[0], size[1]};
}

void crop(Image& image, const Box& box, Padding mode, const std::vector<double>& fills) {
  Image cropped = Image::blank(image.shape_at({box.height, box.width}));
  const int64_t channels = image.channels();
  std::vector<float> fill(channels);
  for (int64_t c = 0; c < channels; ++c) fill[c] = static_cast<float>(fills[c % fills.size()]);
  for (int64_t y = 0; y < box.height; ++y) {
    const int64_t row = padded_index(box.top + y, image.height(), mode);
    for (int64_t x = 0; x < box.width;) {
      const int64_t column = padded_index(box.left + x, image.width(), mode);
      const bool is_fill = row < 0 || column < 0;
      const int64_t run =
          is_fill || column != box.left + x ? 1 : std::min(box.width - x, image.width() - column);
      std::copy_n(is_fill ? fill.data() : image.at(row, column), run * channels, cropped.at(y, x));
      x += run;
    }
  }
  image = std::move(cropped);
}

void mirror_columns(Image& image) {
  if (image.channels() == 1) return mirror_columns(image, std::integral_constant<int64_t, 1>());
  if (image.channels() == 3) return mirror_columns(image, std::integral_constant<int64_t, 3>());
  mirror_columns(image, image.channels());
}

void mirror_rows(Image& image) {
  for (int64_t y = 0; y < image.height() / 2; ++y)
    std::swap_ranges(image.at(y), image.at(y + 1), image.at(image.height() - 1 - y));
}

}  // namespace trainer::data
