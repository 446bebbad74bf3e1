#include "data/grid.hpp"

#include <algorithm>

namespace trainer::data {
namespace {

/// The pixel that stands at `position` of a padded axis; -1 for the fill.
int64_t padded_index(int64_t position, int64_t size, Padding mode) {
  if (position >= 0 && position < size) return position;
  if (mode == Padding::constant) return -1;
  if (mode == Padding::edge || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
  const int64_t repeats_edge = mode == Padding::symmetric ? 1 : 0;
  const int64_t period = 2 * (size - 1 + repeats_edge);
  const int64_t phase = (position % period + period) % period;
  return phase < size ? phase : period - phase - repeats_edge;
}

/// With a constant for `channels`, a pixel moves in one piece.
template <class Count>
void mirror_columns(Grid& grid, Count channels) {
  for (int64_t y = 0; y < grid.height(); ++y) {
    for (float *left = grid.at(y), *right = grid.at(y, grid.width() - 1); left < right;
         left += channels, right -= channels) {
      std::swap_ranges(left, left + channels, right);
    }
  }
}

}  // namespace

Grid Grid::from_planes(Grid planes) {
  const int64_t channels = planes.channels();
  if (channels == 1 || planes.shape.size() == 1) return planes;
  Grid grid = blank(planes.shape);
  transpose(planes.values.data(), channels, std::ssize(planes.values) / channels, grid.values.data());
  return grid;
}

void Grid::copy_as_planes(float* planes) const {
  if (!values.empty()) transpose(values.data(), std::ssize(values) / channels(), channels(), planes);
}

Shape Grid::shape_at(Size size) const {
  return shape.size() == 2 ? Shape{size[0], size[1]} : Shape{channels(), size[0], size[1]};
}

void crop(Grid& grid, const Box& box, Padding mode, const std::vector<double>& fills) {
  Grid cropped = Grid::blank(grid.shape_at({box.height, box.width}));
  const int64_t channels = grid.channels();
  std::vector<float> fill(channels);
  for (int64_t c = 0; c < channels; ++c) fill[c] = static_cast<float>(fills[c % fills.size()]);
  for (int64_t y = 0; y < box.height; ++y) {
    const int64_t row = padded_index(box.top + y, grid.height(), mode);
    for (int64_t x = 0; x < box.width;) {
      const int64_t column = padded_index(box.left + x, grid.width(), mode);
      const bool is_fill = row < 0 || column < 0;
      const int64_t run =
          is_fill || column != box.left + x ? 1 : std::min(box.width - x, grid.width() - column);
      std::copy_n(is_fill ? fill.data() : grid.at(row, column), run * channels, cropped.at(y, x));
      x += run;
    }
  }
  grid = std::move(cropped);
}

void mirror_columns(Grid& grid) {
  if (grid.channels() == 1) return mirror_columns(grid, std::integral_constant<int64_t, 1>());
  if (grid.channels() == 3) return mirror_columns(grid, std::integral_constant<int64_t, 3>());
  mirror_columns(grid, grid.channels());
}

void mirror_rows(Grid& grid) {
  for (int64_t y = 0; y < grid.height() / 2; ++y)
    std::swap_ranges(grid.at(y), grid.at(y + 1), grid.at(grid.height() - 1 - y));
}

}  // namespace trainer::data
