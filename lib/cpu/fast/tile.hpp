#pragma once

#include <array>
#include <cstddef>

#include "cpu/fast/matrix.hpp"
#include "cpu/parallel.hpp"
#include "cpu/simd/kernels.hpp"

/// One thread's work on one product, in blocks that fit its caches.
namespace trainer::cpu {

struct Tile {
  size_t product;
  Range rows;
  Range depth;
  Range columns;
};

struct Factors {
  const float* a;
  const float* b;
  const float* bias;
};

struct alignas(64) TileMemory {
  static constexpr int64_t max_rows = 72;
  static constexpr int64_t max_depth = 384;
  /// Half of the L2 cache of a processor with AVX-512.
  static constexpr int64_t max_panels = 128 << 10;
  /// Less depth leaves room for more columns of b, so that a strip is copied fewer times.
  static constexpr int64_t strip_depth = 256;
  /// Between the panels of a strip, with room for the spare vector.
  static constexpr int64_t strip_stride = strip_depth * simd::tile_rows + 16;

  std::array<float, max_panels> panels;
  std::array<float, max_rows / simd::tile_rows * strip_stride> strip;
  std::array<int64_t, max_rows + simd::rows_ahead> a_rows;
  std::array<int64_t, max_rows> c_rows;
  std::array<int64_t, max_depth> a_columns;
  std::array<int64_t, max_depth> b_rows;
  std::array<int64_t, strip_depth> strip_rows;
};

/// A transposed a is copied first, a strip of rows at a time. Otherwise the kernel would use only a few
/// values from each of many distant cache lines.
inline bool needs_strips(const Product& product) {
  return product.a.rows.is_contiguous() && product.a.columns.stride() > 16;
}

void multiply(const Product& product, const Tile& tile, const Factors& factors, float* c, bool accumulates,
              TileMemory& memory);

}  // namespace trainer::cpu
