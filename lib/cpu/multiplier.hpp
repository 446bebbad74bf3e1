#pragma once

#include "cpu/lowering_context.hpp"
#include "cpu/range.hpp"

namespace trainer::cpu {

/// A part of a row-major matrix, or its transpose.
struct MatrixView {
  float* data;
  int64_t rows;
  int64_t columns;
  int64_t stride;  ///< Between the rows as they are stored.
  bool is_transposed = false;

  float* row(int64_t index) const { return data + index * stride; }
  MatrixView transposed() const { return {data, columns, rows, stride, !is_transposed}; }
  MatrixView with_rows(Range range) const {
    return {data + range.first * (is_transposed ? 1 : stride), range.count, columns, stride, is_transposed};
  }
  MatrixView with_columns(Range range) const { return transposed().with_rows(range).transposed(); }
};

/// Matrix products inside a kernel, whose sizes are known only when it runs.
class Multiplier {
 public:
  enum class Mode { overwrite, accumulate };

  explicit Multiplier(LoweringContext& context);

  /// c = a x b. c must not be transposed.
  void on_all_threads(MatrixView a, MatrixView b, MatrixView c, Mode mode = Mode::overwrite) const;

  /// These two are for matrices that are in the cache, with sides of at most `max_tile_side`. They run on the
  /// calling thread, and pack nothing. Only `a` may be transposed.
  static constexpr int64_t max_tile_side = 256;
  void multiply_tiles(MatrixView a, MatrixView b, MatrixView c, Mode mode = Mode::overwrite) const;
  /// It may write past the end of a row of `to`, up to a whole vector, if `from` has a stride of 1.
  void transpose_tile(MatrixView from, MatrixView to) const;

 private:
  void on_thread(int thread, MatrixView a, MatrixView b, MatrixView c, Mode mode) const;

  std::optional<Operand> tile_memory_;  ///< Without it, oneDNN multiplies.
};

}  // namespace trainer::cpu
