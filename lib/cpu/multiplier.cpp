#include "cpu/multiplier.hpp"

#include <dnnl.hpp>

#include "cpu/fast/paths.hpp"
#include "cpu/fast/tile.hpp"

namespace trainer::cpu {
namespace {

Matrix indexed(const MatrixView& view) {
  return {0,
          {view.rows, view.is_transposed ? 1 : view.stride},
          {view.columns, view.is_transposed ? view.stride : 1}};
}

using TileOffsets = std::array<int64_t, Multiplier::max_tile_side + simd::rows_ahead>;

const int64_t* list_multiples(int64_t stride, int64_t count, TileOffsets& offsets) {
  for (int64_t i = 0; i < count; ++i) offsets[i] = i * stride;
  return offsets.data();
}

}  // namespace

Multiplier::Multiplier(LoweringContext& context) {
  if (allows_fast_paths(context)) tile_memory_ = context.scratch(thread_count() * sizeof(TileMemory));
}

void Multiplier::on_thread(int thread, MatrixView a, MatrixView b, MatrixView c, Mode mode) const {
  if (tile_memory_) {
    return multiply({indexed(a), indexed(b), indexed(c)}, {0, {0, c.rows}, {0, a.columns}, {0, c.columns}},
                    {a.data, b.data, nullptr}, c.data, mode == Mode::accumulate,
                    tile_memory_->as<TileMemory>()[thread]);
  }
  const dnnl::status status =
      dnnl::sgemm(a.is_transposed ? 'T' : 'N', b.is_transposed ? 'T' : 'N', c.rows, c.columns, a.columns, 1,
                  a.data, a.stride, b.data, b.stride, mode == Mode::accumulate ? 1 : 0, c.data, c.stride);
  // No exception may leave a thread, and NaN stops the run too.
  if (status != dnnl::status::success) *c.data = NAN;
}

void Multiplier::on_all_threads(MatrixView a, MatrixView b, MatrixView c, Mode mode) const {
  constexpr int64_t unit = 16;
  const bool by_rows = c.rows > c.columns;
  const int64_t side = by_rows ? c.rows : c.columns;
  const int parts = part_count(ceil_div(side, unit), c.rows * c.columns / side * a.columns);
  on_each_thread(parts, [&](int thread) {
    const Range own = nth_part(side, unit, thread, parts);
    if (own.count <= 0) return;
    by_rows ? on_thread(thread, a.with_rows(own), b, c.with_rows(own), mode)
            : on_thread(thread, a, b.with_columns(own), c.with_columns(own), mode);
  });
}

void Multiplier::multiply_tiles(MatrixView a, MatrixView b, MatrixView c, Mode mode) const {
  if (!tile_memory_) return on_thread(0, a, b, c, mode);
  const simd::Kernels& kernels = simd::kernels_for(c.columns);
  std::array<TileOffsets, 3> lists;
  kernels.multiply(
      {c.rows, a.columns, c.columns},
      {{a.data, list_multiples(a.is_transposed ? 1 : a.stride, a.rows + simd::rows_ahead, lists[0]),
        list_multiples(a.is_transposed ? a.stride : 1, a.columns, lists[1])}},
      {b.data, b.stride, kernels.panel_width},
      {c.data, list_multiples(c.stride, c.rows, lists[2]), mode == Mode::accumulate});
}

void Multiplier::transpose_tile(MatrixView from, MatrixView to) const {
  if (tile_memory_) {
    TileOffsets list;
    return simd::kernels()->pack(from.data, list_multiples(1, to.rows, list), to.rows, from.stride,
                                 to.columns, {to.data, to.stride, simd::kernels()->panel_width});
  }
  for (int64_t i = 0; i < to.rows; ++i) {
    for (int64_t j = 0; j < to.columns; ++j) to.row(i)[j] = from.row(j)[i];
  }
}

}  // namespace trainer::cpu
