#pragma once

#include "graph/ops/common.hpp"

namespace trainer::graph {

/// (a, b[, bias]): the product of two matrices, plus a bias on every row.
struct MatMul {
  static constexpr std::string_view name = "matmul";
  bool transpose_a = false;
  bool transpose_b = false;
  bool tf32 = false;  ///< fp32 operands may be rounded to TF32.

  Types infer(const Types& in) const;
  void gradient(Backward& b) const;
};

/// (x, filters[, bias]): cross-correlation of an image batch with a bank of filters.
struct Conv {
  static constexpr std::string_view name = "conv";
  Window window;
  int64_t groups = 1;
  bool tf32 = false;

  Types infer(const Types& in) const;
  void gradient(Backward& b) const;
};

/// (dy, filters)
struct ConvInputGrad {
  static constexpr std::string_view name = "conv_input_grad";
  Conv forward;
  Shape input_shape;

  Types infer(const Types& in) const { return {{input_shape, in[0].dtype}}; }
};

/// (dy, x)
struct ConvFilterGrad {
  static constexpr std::string_view name = "conv_filter_grad";
  Conv forward;

  Types infer(const Types& in) const;
};

}  // namespace trainer::graph
