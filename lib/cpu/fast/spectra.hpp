#pragma once

#include <array>

#include "cpu/fast/matrix.hpp"
#include "cpu/fast/tiling.hpp"
#include "cpu/lowering_context.hpp"
#include "cpu/parallel.hpp"
#include "cpu/simd/kernels.hpp"
#include "cpu/tasks.hpp"

namespace trainer::cpu {

/// The `count` pointers first, first + stride, and so on.
inline std::array<float*, spectrum_size> spread(float* first, int64_t stride, int64_t count = spectrum_size) {
  std::array<float*, spectrum_size> pointers;
  for (int64_t i = 0; i < count; ++i) pointers[i] = first + i * stride;
  return pointers;
}

/// Scratch memory with a matrix for each of the 36 frequencies of a spectrum (a Winograd-transformed tile).
class Spectra {
 public:
  /// Each of `owners` threads gets its own copy.
  Spectra(LoweringContext& context, int64_t rows, int64_t columns, int owners = 1)
      : row_stride_(odd_lines(columns)),
        frequency_stride_(odd_lines(rows * row_stride_)),
        memory_(context.scratch(frequency_stride_ * owners * spectrum_size * sizeof(float))),
        // Prefetching past the last row reaches the first rows of the next frequency.
        rows_(Index({{spectrum_size, frequency_stride_}, {rows, row_stride_}})
                  .list({0, rows + simd::rows_ahead})) {}

  float* matrix(int owner, int frequency) const {
    return memory_.as() + (owner * spectrum_size + frequency) * frequency_stride_;
  }
  /// The address of one element in each of the matrices.
  std::array<float*, spectrum_size> spectrum(int owner, int64_t row, int64_t column = 0) const {
    return spread(matrix(owner, 0) + row * row_stride_ + column, frequency_stride_);
  }
  const int64_t* row_offsets() const { return rows_.data(); }
  simd::Panels as_panels(int owner, int frequency) const {
    return {matrix(owner, frequency), row_stride_, simd::kernels()->panel_width};
  }

 private:
  /// Pads a stride to an odd number of cache lines. At a power of two, rows would compete for a few cache
  /// sets.
  static int64_t odd_lines(int64_t floats) {
    constexpr int64_t line = 16;
    const int64_t lines = ceil_div(floats, line);
    return (lines > 4 ? lines | 1 : lines) * line;
  }

  int64_t row_stride_;
  int64_t frequency_stride_;
  Operand memory_;
  std::vector<int64_t> rows_;
};

/// Divides the results of the products into blocks, for when the threads split the channels.
struct ChannelBlocks {
  struct Block {
    Range rows;
    Range columns;
  };

  /// Each block reads all of the first factor, which is seldom in the cache, so blocks should be this wide.
  static constexpr int64_t most_columns = 64;
  /// Blocks with the same columns each transform the second factor again. It takes this many rows to amortise
  /// that.
  static constexpr int64_t least_rows = 16;

  static int64_t most_threads(int64_t rows, int64_t columns) {
    return ceil_div(columns, simd::kernels()->panel_width) * std::max<int64_t>(1, rows / least_rows);
  }

  /// Rows are split only if there are fewer panels than threads.
  static Tasks<Block> partition(int64_t rows, int64_t columns, int threads) {
    const int64_t width = simd::kernels()->panel_width;
    const auto across = static_cast<int>(std::min<int64_t>(threads, ceil_div(columns, width)));
    const int down = threads / across;
    Tasks<Block> tasks(threads);
    for (int thread = 0; thread < across * down; ++thread) {
      for_each_block(nth_part(columns, width, thread % across, across), most_columns, [&](Range block) {
        tasks.add(thread, {nth_part(rows, thread / across, down), block});
      });
    }
    return tasks;
  }
};

/// Transforms the tiles of a batch, or the patches around them, into spectra.
struct TileReader {
  Tiling tiling;
  Operand data;
  /// How far above and to the left of its tile each patch starts. Without it, the tiles themselves are read.
  std::optional<graph::Extent> before;
  Images images{data.type};
  std::vector<float> zeros = std::vector<float>(images.channels + simd::kernels()->lanes);

  /// Tile `tiles.first` goes to row `first_row`.
  void read(Range tiles, Range channels, const Spectra& to, int owner, int64_t first_row) const {
    const float* const first = data.as() + channels.first;
    const simd::Transform transform =
        before ? tiling.transforms().input : tiling.transforms().output_gradient;
    for (int64_t i = 0; i < tiles.count; ++i) {
      const auto pixels =
          before ? tiling.square<patch_size>(tiles.first + i, *before, images, first, zeros.data())
                 : tiling.tile(tiles.first + i, images, first, zeros.data());
      transform(pixels.data(), to.spectrum(owner, first_row + i).data(), channels.count, nullptr);
    }
  }
};

}  // namespace trainer::cpu
