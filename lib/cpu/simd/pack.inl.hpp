// Packs a product's operands into the order in which its tiles read them fastest.
namespace trainer::cpu::simd::HWY_NAMESPACE {

/// The rows are too far apart for the hardware prefetcher.
HWY_INLINE void fetch_ahead(const float* from, const int64_t* rows, int64_t row, int64_t row_count,
                            int64_t columns) {
  constexpr int64_t distance = 8;
  if (row + distance >= row_count) return;
  for (int64_t j = 0; j < columns; j += 16) hwy::Prefetch(from + rows[row + distance] + j);
}

inline void pack_strip(const float* from, const int64_t* rows, int64_t row_count, int64_t columns, float* to,
                       int64_t panel_stride) {
  const hn::CappedTag<float, 8> narrow;
  for (int64_t i = 0; i < row_count; ++i) {
    fetch_ahead(from, rows, i, row_count, columns);
    const float* const row = from + rows[i];
    float* panel = to + i * tile_rows;
    for (int64_t j = 0; j < columns; j += tile_rows, panel += panel_stride)
      hn::StoreU(hn::LoadU(narrow, row + j), narrow, panel);
  }
}

inline void pack_rows(const float* from, const int64_t* rows, int64_t row_count, int64_t columns, Panels to) {
  for (int64_t i = 0; i < row_count; ++i) {
    fetch_ahead(from, rows, i, row_count, columns);
    const float* const row = from + rows[i];
    float* panel = to.data + i * to.row_stride;
    int64_t j = 0;
    for (; j + panel_width <= columns; j += panel_width, panel += to.panel_stride) {
#pragma GCC unroll 4
      for (int v = 0; v < tile_vectors; ++v) store(load(row + j + v * lanes), panel + v * lanes);
    }
    for (; j < columns; j += lanes, panel += lanes) store(load(row + j), panel);
  }
}

HWY_INLINE void transpose_4x4(const float* from, int64_t from_stride, float* to, int64_t to_stride) {
  const hn::Full128<float> quad;
  const auto a = hn::LoadU(quad, from);
  const auto b = hn::LoadU(quad, from + from_stride);
  const auto c = hn::LoadU(quad, from + 2 * from_stride);
  const auto d = hn::LoadU(quad, from + 3 * from_stride);
  const auto ac_low = hn::InterleaveLower(quad, a, c);
  const auto ac_high = hn::InterleaveUpper(quad, a, c);
  const auto bd_low = hn::InterleaveLower(quad, b, d);
  const auto bd_high = hn::InterleaveUpper(quad, b, d);
  hn::StoreU(hn::InterleaveLower(quad, ac_low, bd_low), quad, to);
  hn::StoreU(hn::InterleaveUpper(quad, ac_low, bd_low), quad, to + to_stride);
  hn::StoreU(hn::InterleaveLower(quad, ac_high, bd_high), quad, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(quad, ac_high, bd_high), quad, to + 3 * to_stride);
}

/// `next` is the offset to the next panel's columns, for prefetching.
inline void pack_panel_transposed(const float* from, const int64_t* rows, int64_t row_count,
                                  int64_t column_stride, int64_t columns, float* to, int64_t to_stride,
                                  int64_t next) {
  for (int64_t i = 0; i < row_count;) {
    const float* const row = from + rows[i];
    const bool is_run = i + 4 <= row_count && rows[i + 1] == rows[i] + 1 && rows[i + 2] == rows[i] + 2 &&
                        rows[i + 3] == rows[i] + 3;
    const int64_t count = is_run ? 4 : 1;
    int64_t j = 0;
    for (; is_run && j + 4 <= columns; j += 4) {
      // Over four runs, this prefetches one cache line of each column.
      hwy::Prefetch(row + next + (j + i / 4 % 4) * column_stride);
      transpose_4x4(row + j * column_stride, column_stride, to + i * to_stride + j, to_stride);
    }
    for (; j < columns; ++j) {
      for (int64_t k = 0; k < count; ++k) to[(i + k) * to_stride + j] = row[j * column_stride + k];
    }
    i += count;
  }
}

inline void pack(const float* from, const int64_t* rows, int64_t row_count, int64_t column_stride,
                 int64_t columns, const Panels& to) {
  if (column_stride == 1) return pack_rows(from, rows, row_count, columns, to);
  for (int64_t j = 0; j < columns; j += panel_width) {
    pack_panel_transposed(from + j * column_stride, rows, row_count, column_stride,
                          std::min(panel_width, columns - j), to.data + j / panel_width * to.panel_stride,
                          to.row_stride, panel_width * column_stride);
  }
}

}  // namespace trainer::cpu::simd::HWY_NAMESPACE
