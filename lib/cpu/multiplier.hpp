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

  /// c = a x b, on the thread with that number. c must not be transposed.
  void on_thread(int thread, MatrixView a, MatrixView b, MatrixView c, Mode mode = Mode::overwrite) const;
  void on_all_threads(MatrixView a, MatrixView b, MatrixView c, Mode mode = Mode::overwrite) const;

 private:
  std::optional<Operand> tile_memory_;  ///< Without it, oneDNN multiplies.
};

}  // namespace trainer::cpu
