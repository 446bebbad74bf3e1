#pragma once

#include <vector>

#include "cpu/fast/geometry.hpp"
#include "cpu/fast/matrix.hpp"

namespace trainer::cpu {

/// A rectangle, the same in every image, whose pixels all use the same taps. Within it a convolution is a
/// plain matrix product, with no padding to test for or to multiply by.
struct Region {
  Run down;
  Run across;

  /// A row for each pixel, and a column for each of `channels`.
  Matrix pixels(const Images& result, int64_t first_channel, int64_t channels) const {
    return {result.offset(down.first, across.first) + first_channel,
            {{result.count, result.image_stride()},
             {down.count, down.step * result.row_stride()},
             {across.count, across.step * result.channels}},
            {channels, 1}};
  }

  /// A row for each pixel, and a column for each tap and channel that it reads.
  Matrix patches(const Images& source, int64_t first_channel, int64_t channels) const {
    return {source.offset(down.source, across.source) + first_channel,
            {{source.count, source.image_stride()},
             {down.count, down.source_step * source.row_stride()},
             {across.count, across.source_step * source.channels}},
            {{down.taps, down.source_tap_step * source.row_stride()},
             {across.taps, across.source_tap_step * source.channels},
             {channels, 1}}};
  }

  /// For filters that are `width` taps wide: a row for each tap and each of `channels`.
  Matrix filters(int64_t origin, int64_t width, int64_t tap_stride, Index::Loop channels,
                 const Index& columns) const {
    return {origin + (down.first_tap * width + across.first_tap) * tap_stride,
            {{down.taps, down.tap_step * width * tap_stride},
             {across.taps, across.tap_step * tap_stride},
             channels},
            columns};
  }
};

/// Where some of a region's pixels and their windows lie, for kernels that take all channels side by side.
struct PixelOffsets {
  int64_t source_origin;
  int64_t result_origin;
  std::vector<int64_t> windows;
  std::vector<int64_t> results;
  std::vector<int64_t> taps;  ///< Within a window.

  PixelOffsets(const Matrix& patches, const Matrix& pixels, Range range)
      : source_origin(patches.origin),
        result_origin(pixels.origin),
        windows(patches.rows.list(range)),
        results(pixels.rows.list(range)),
        taps(patches.columns.list()) {}
};

using RunsOf = std::vector<Run> (Geometry::*)(size_t axis) const;

inline std::vector<Region> regions(const Geometry& conv, RunsOf runs_of) {
  std::vector<Region> all;
  const std::vector<Run> columns = (conv.*runs_of)(1);
  for (const Run& down : (conv.*runs_of)(0)) {
    for (const Run& across : columns) all.push_back({down, across});
  }
  return all;
}

}  // namespace trainer::cpu
