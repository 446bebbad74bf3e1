#include "cpu/fast/tile.hpp"

#include <algorithm>
#include <numeric>

#include "tensor/tensor.hpp"

namespace trainer::cpu {
namespace {

/// The step that cuts `count` into nearly equal blocks of at most `limit`.
int64_t even_step(int64_t count, int64_t limit) {
  return count == 0 ? 1 : ceil_div(count, ceil_div(count, limit));
}

/// Multiplies a strip, and meanwhile prefetches the next one, which starts at `next`.
void multiply_strip(const simd::Kernels& kernels, const simd::Sizes& sizes, const float* next,
                    const simd::Panels& panels, simd::Result c, const TileMemory& memory) {
  // A call prefetches every fourth column of a, so it takes four calls.
  constexpr int64_t rows_per_call = TileMemory::max_rows / 4;
  // The cache lines of a strip's column. The order shifts, so that tiles of any width reach them all.
  static constexpr std::array<int64_t, rows_per_call + simd::tile_rows> lines{
      0, 16, 32, 48, 64, 71, 32, 48, 64, 71, 0, 16, 64, 71, 0, 16, 32, 48};
  for_each_block({0, sizes.rows}, rows_per_call, [&](Range rows) {
    kernels.multiply({rows.count, sizes.depth, sizes.columns},
                     {{memory.strip.data(), &memory.a_rows[rows.first], memory.strip_rows.data()},
                      {next, lines.data(), &memory.a_columns[rows.first / rows_per_call]}},
                     panels, c);
    c.rows += rows.count;
  });
}

/// Multiplies a tile whose part of b fits in TileMemory.
void multiply_block(const Product& product, const Tile& tile, const Factors& factors, simd::Result c,
                    TileMemory& memory) {
  const simd::Kernels& kernels = simd::kernels_for(tile.columns.count);
  const Range depth = tile.depth;
  const int64_t columns = tile.columns.count;
  const int64_t b_stride = product.b.columns.stride();
  const float* const b = factors.b + product.b.origin + tile.columns.first * b_stride;
  const int64_t* const b_rows = product.b.rows.list(depth.first, depth.count, memory.b_rows.data());
  const int64_t width = std::min(kernels.panel_width, round_up(columns, kernels.lanes));
  // The extra cache line in the stride spreads the panels over the cache's sets.
  const simd::Panels panels{memory.panels.data(), width, depth.count * width + 16};
  kernels.pack(b, b_rows, depth.count, b_stride, columns, panels);

  const float* const a = factors.a + product.a.origin;
  const int64_t* const a_columns = product.a.columns.list(depth.first, depth.count, memory.a_columns.data());
  const bool copies_a = needs_strips(product);
  if (copies_a) {
    Index({{TileMemory::max_rows / simd::tile_rows, TileMemory::strip_stride}, {simd::tile_rows, 1}})
        .list(0, TileMemory::max_rows, memory.a_rows.data());
    Index(depth.count, simd::tile_rows).list(0, depth.count, memory.strip_rows.data());
  }
  for_each_block(tile.rows, TileMemory::max_rows, [&](Range rows) {
    const simd::Sizes sizes{rows.count, depth.count, columns};
    c.rows = product.c.rows.list(rows.first, rows.count, memory.c_rows.data());
    if (copies_a) {
      kernels.pack_strip(a + rows.first, a_columns, depth.count, rows.count, memory.strip.data(),
                         TileMemory::strip_stride);
      return multiply_strip(kernels, sizes, a + rows.end(), panels, c, memory);
    }
    product.a.rows.list(rows.first, rows.count + simd::rows_ahead, memory.a_rows.data());
    simd::FirstFactor first{{a, memory.a_rows.data(), a_columns}};
    // Rows that are a multiple of 4 KiB apart share a set of the L1 cache, which has no room for later rows.
    if (product.a.rows.stride() % 1024 == 0) first.upcoming.rows = first.rows;
    kernels.multiply(sizes, first, panels, c);
  });
}

/// How many columns of b stay in the cache together.
int64_t block_columns(int64_t columns, int64_t depth) {
  const simd::Kernels& kernels = *simd::kernels();
  // Processors with narrower vectors have smaller caches too.
  const int64_t room = TileMemory::max_panels * kernels.lanes / 16;
  const int64_t panels =
      even_step(ceil_div(columns, kernels.panel_width), room / (depth + 1) / kernels.panel_width);
  return panels * kernels.panel_width;
}

}  // namespace

void multiply(const Product& product, const Tile& tile, const Factors& factors, float* c, bool accumulates,
              TileMemory& memory) {
  const int64_t step =
      even_step(tile.depth.count, needs_strips(product) ? TileMemory::strip_depth : TileMemory::max_depth);
  for_each_block(tile.columns, block_columns(tile.columns.count, step), [&](Range columns) {
    simd::Result result{c + product.c.origin + columns.first, nullptr, accumulates};
    if (factors.bias != nullptr) result.bias = factors.bias + product.first_bias + columns.first;
    // A product of depth 0 must still write its zeros, so this runs at least once.
    Range depth{tile.depth.first, 0};
    do {
      depth = {depth.end(), std::min(step, tile.depth.end() - depth.end())};
      multiply_block(product, {tile.product, tile.rows, depth, columns}, factors, result, memory);
      result.accumulates = true;
      result.bias = nullptr;
    } while (depth.end() < tile.depth.end());
  });
}

}  // namespace trainer::cpu
