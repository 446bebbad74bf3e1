// Matrix products, a tile of registers at a time.
namespace trainer::cpu::simd::HWY_NAMESPACE {

constexpr int tile_vectors = is_wide ? 4 : 2;
constexpr int64_t panel_width = tile_vectors * lanes;
/// A tile that is one vector wide needs more rows to hide the latency of its additions.
constexpr int narrow_tile_rows = 8;
/// With AVX2's 16 registers, GCC keeps a sum in memory if it unrolls further, which costs 5%.
constexpr int unrolled_steps = is_wide ? 4 : 2;

template <int rows, int vectors>
struct Accumulators {
  Vector sums[rows][vectors];

  HWY_INLINE Accumulators(const Result& c, int64_t row, int64_t column) {
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) {
      const Vector start = c.bias != nullptr ? load(c.bias + column + v * lanes) : hn::Zero(floats);
#pragma GCC unroll 9
      for (int r = 0; r < rows; ++r) {
        sums[r][v] = start;
        if (v * lanes % 16 == 0) hwy::Prefetch(c.data + c.rows[row + r] + column + v * lanes);
      }
    }
  }

  HWY_INLINE void add_products(const float* const* left, int64_t at, const float* panel) {
    Vector right[vectors];
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) right[v] = load(panel + v * lanes);
#pragma GCC unroll 8
    for (int r = 0; r < rows; ++r) {
      const Vector factor = splat(left[r][at]);
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) sums[r][v] = hn::MulAdd(factor, right[v], sums[r][v]);
    }
  }

  HWY_INLINE void write(const Result& c, int64_t row, int64_t column, int64_t columns) {
    float* const first = c.data + column;
    const int64_t* const offsets = c.rows + row;
    // Do all the loads first: a load that overlaps a row that was just stored would wait for that store.
    if (c.accumulates) {
#pragma GCC unroll 9
      for (int r = 0; r < rows; ++r) {
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) sums[r][v] += load(first + offsets[r] + v * lanes);
      }
    }
    constexpr int last = vectors - 1;
#pragma GCC unroll 9
    for (int r = 0; r < rows; ++r) {
      float* const to = first + offsets[r];
#pragma GCC unroll 4
      for (int v = 0; v < last; ++v) store(sums[r][v], to + v * lanes);
      store_up_to(sums[r][last], to + last * lanes, columns - column - last * lanes);
    }
  }
};

/// Computes `rows` rows of the product, from `column` to `end`, in tiles that are `vectors` wide.
template <int rows, int vectors>
HWY_NOINLINE void multiply_tiles(const Sizes& sizes, const FirstFactor& a, const Panels& b, const Result& c,
                                 int64_t row, int64_t column, int64_t end) {
  const float* left[rows];
#pragma GCC unroll 8
  for (int r = 0; r < rows; ++r) left[r] = a.data + a.rows[row + r];
  const int64_t* const last = a.columns + sizes.depth;
  const int64_t stride = b.row_stride;
  for (; column < end; column += panel_width) {
    Accumulators<rows, vectors> tile(c, row, column);
    const int64_t number = column / panel_width;
    const float* panel = b.data + number * b.panel_stride;
    // Each tile prefetches two of the rows.
    const int64_t* const later = a.upcoming.rows + row + number % 3 * 2;
    const float* const ahead[] = {a.upcoming.data + later[0], a.upcoming.data + later[1]};
    const int64_t* k = a.columns;
    for (const int64_t* ahead_k = a.upcoming.columns; k + 4 <= last; k += 4, ahead_k += 4) {
      hwy::Prefetch(ahead[0] + *ahead_k);
      hwy::Prefetch(ahead[1] + *ahead_k);
#pragma GCC unroll unrolled_steps
      for (int step = 0; step < 4; ++step, panel += stride) tile.add_products(left, k[step], panel);
    }
    for (; k != last; ++k, panel += stride) tile.add_products(left, *k, panel);
    tile.write(c, row, column, sizes.columns);
  }
}

/// Calls the instance of `multiply_tiles` that has this size.
template <int rows, int vectors, class... Arguments>
HWY_INLINE void multiply_tiles_of(int64_t row_count, int64_t vector_count, const Arguments&... arguments) {
  if constexpr (vectors > 1) {
    if (vector_count < vectors)
      return multiply_tiles_of<rows, vectors - 1>(row_count, vector_count, arguments...);
  }
  if constexpr (rows > 1) {
    if (row_count < rows) return multiply_tiles_of<rows - 1, vectors>(row_count, vector_count, arguments...);
  }
  multiply_tiles<rows, vectors>(arguments...);
}

inline void multiply(const Sizes& sizes, const FirstFactor& a, const Panels& b, const Result& c) {
  const int64_t vectors = (sizes.columns + lanes - 1) / lanes;
  const int64_t whole = vectors / tile_vectors * panel_width;
  const int64_t rest = vectors % tile_vectors;
  int64_t row = 0;
  for (; vectors == 1 && row + narrow_tile_rows <= sizes.rows; row += narrow_tile_rows)
    multiply_tiles<narrow_tile_rows, 1>(sizes, a, b, c, row, 0, sizes.columns);
  while (row < sizes.rows) {
    // Two tiles of four rows keep the processor busier than one of six and one of two.
    const int64_t left = sizes.rows - row;
    const int64_t rows = left <= tile_rows ? left : left <= tile_rows + 2 ? 4 : tile_rows;
    if (whole > 0)
      multiply_tiles_of<tile_rows, tile_vectors>(rows, tile_vectors, sizes, a, b, c, row, 0, whole);
    if (rest > 0)
      multiply_tiles_of<tile_rows, tile_vectors>(rows, rest, sizes, a, b, c, row, whole, sizes.columns);
    row += rows;
  }
}

/// Computes `rows` rows, from `column` on, in tiles that are `vectors` wide and then in narrower ones.
template <int rows, int vectors>
HWY_NOINLINE void multiply_tiles_by_column(const Sizes& sizes, const Gathered& a, const float* b,
                                           const int64_t* b_rows, const Result& c, int64_t row,
                                           int64_t column) {
  const float* left[rows];
#pragma GCC unroll 6
  for (int r = 0; r < rows; ++r) left[r] = a.data + a.rows[row + r];
  for (; column + (vectors - 1) * lanes < sizes.columns; column += vectors * lanes) {
    Accumulators<rows, vectors> tile(c, row, column);
    for (int64_t k = 0; k < sizes.depth; ++k) {
      const int64_t at = a.columns[k] + column;
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) {
        const Vector right = load(b + b_rows[k] + column + v * lanes);
#pragma GCC unroll 6
        for (int r = 0; r < rows; ++r)
          tile.sums[r][v] = hn::MulAdd(load(left[r] + at + v * lanes), right, tile.sums[r][v]);
      }
    }
    tile.write(c, row, column, sizes.columns);
  }
  if constexpr (vectors > 1) {
    if (column < sizes.columns)
      multiply_tiles_by_column<rows, vectors / 2>(sizes, a, b, b_rows, c, row, column);
  }
}

// Fewer rows get wider tiles, so that there are still enough sums to hide the latency of their additions.
inline void multiply_by_column(const Sizes& sizes, const Gathered& a, const float* b, const int64_t* b_rows,
                               const Result& c) {
  int64_t row = 0;
  for (; row + 6 <= sizes.rows; row += 6) multiply_tiles_by_column<6, 2>(sizes, a, b, b_rows, c, row, 0);
  for (; row + 3 <= sizes.rows; row += 3) multiply_tiles_by_column<3, 4>(sizes, a, b, b_rows, c, row, 0);
  for (; row + 2 <= sizes.rows; row += 2) multiply_tiles_by_column<2, 4>(sizes, a, b, b_rows, c, row, 0);
  if (row < sizes.rows) multiply_tiles_by_column<1, 4>(sizes, a, b, b_rows, c, row, 0);
}

}  // namespace trainer::cpu::simd::HWY_NAMESPACE
