#pragma once

#include "cuda/doubles/array.hpp"

namespace emulated {

/// A cross-correlation or one of its gradients, by plain loops. The arrays read as NHWC and KRSC.
struct Convolution {
  enum class Result { y, x, filters };

  Result result;
  Array x;
  Array filters;
  Array y;
  std::vector<int64_t> padding;
  std::vector<int64_t> stride;
  std::vector<int64_t> dilation;
  float alpha;
  float beta;
  bool tf32;

  void operator()() const;
};

}  // namespace emulated
