#pragma once

#include "ops/reference/tensor.hpp"

namespace trainer::test::reference {

/// The element of `part` that broadcasts to element `index` of `whole`.
inline int64_t broadcast_index(const Tensor& whole, int64_t index, const Tensor& part) {
  int64_t result = 0;
  int64_t block = whole.size();
  for (size_t axis = 0; axis < whole.type.shape.size(); ++axis) {
    block /= whole.extent(axis);
    result = result * part.extent(axis) + index / block % part.extent(axis);
  }
  return result;
}

inline void compute(const graph::Zeros& /*op*/, Tensors& /*in*/, Tensors& /*out*/) {}

// With one rank, a sum over ranks changes nothing.
inline void compute(const graph::AllReduce& /*op*/, Tensors& in, Tensors& out) { out[0] = in[0]; }
inline void compute(const graph::StartReduce& /*op*/, Tensors& /*in*/, Tensors& /*out*/) {}
inline void compute(const graph::FinishReduce& /*op*/, Tensors& /*in*/, Tensors& /*out*/) {}

inline void compute(const graph::Reshape& /*op*/, Tensors& in, Tensors& out) { out[0].values = in[0].values; }

inline void compute(const graph::Transpose& /*op*/, Tensors& in, Tensors& out) {
  const int64_t rows = in[0].extent(1);
  const int64_t columns = in[0].extent(2);
  for (int64_t i = 0; i < in[0].size(); ++i) {
    out[0][(i / columns / rows * columns + i % columns) * rows + i / columns % rows] = in[0][i];
  }
}

inline void compute(const graph::Concat& /*op*/, Tensors& in, Tensors& out) {
  int64_t at = 0;
  for (int64_t row = 0; row < out[0].type.rows(); ++row) {
    for (const Tensor& part : in) {
      for (int64_t c = 0; c < part.channels(); ++c) out[0][at++] = part[row * part.channels() + c];
    }
  }
}

inline void compute(const graph::SliceChannels& op, Tensors& in, Tensors& out) {
  for (int64_t i = 0; i < out[0].size(); ++i) {
    out[0][i] = in[0][i / op.count * in[0].channels() + op.first + i % op.count];
  }
}

inline void compute(const graph::SumTo& /*op*/, Tensors& in, Tensors& out) {
  for (int64_t i = 0; i < in[0].size(); ++i) out[0][broadcast_index(in[0], i, out[0])] += in[0][i];
}

inline void compute(const graph::Binary& op, Tensors& in, Tensors& out) {
  for (int64_t i = 0; i < out[0].size(); ++i) {
    const double a = in[0][broadcast_index(out[0], i, in[0])];
    const double b = in[1][broadcast_index(out[0], i, in[1])];
    out[0][i] = op.kind == graph::Binary::Kind::add ? a + b : a * b;
  }
}

}  // namespace trainer::test::reference
