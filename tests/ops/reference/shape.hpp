#pragma once

#include "ops/reference/tensor.hpp"

namespace trainer::test::reference {

inline void compute(const graph::Zeros& /*op*/, Tensors& /*in*/, Tensors& /*out*/) {}

inline void compute(const graph::Constant& op, Tensors& /*in*/, Tensors& out) {
  with_element_type(op.values->type.dtype, [&]<class T>(T /*element*/) {
    out[0].values.assign(op.values->as<T>().begin(), op.values->as<T>().end());
  });
}

// With one rank, a sum over ranks changes nothing.
inline void compute(const graph::AllReduce& /*op*/, Tensors& in, Tensors& out) { out[0] = in[0]; }
inline void compute(const graph::StartReduce& /*op*/, Tensors& /*in*/, Tensors& /*out*/) {}
inline void compute(const graph::FinishReduce& /*op*/, Tensors& /*in*/, Tensors& /*out*/) {}

// These mean something only between ranks, so the tests of sharded runs cover them.
template <class Op>
requires std::is_same_v<Op, graph::StartGather> || std::is_same_v<Op, graph::StartReduceScatter> ||
    std::is_same_v<Op, graph::Wait>
void compute(const Op& /*op*/, Tensors& /*in*/, Tensors& /*out*/) {
  throw std::logic_error("the reference has one rank");
}

// The cases put only row-major floats in buckets.
inline void compute(const graph::FillBucket& op, Tensors& in, Tensors& out) {
  for (size_t i = 0; i < in.size(); ++i)
    std::ranges::copy(in[i].values, &out[0].values[op.offsets[i] / sizeof(float)]);
}

inline void compute(const graph::BucketView& op, Tensors& in, Tensors& out) {
  std::copy_n(&in[0].values[op.offset / sizeof(float)], out[0].size(), out[0].values.begin());
}

inline void compute(const graph::Reshape& /*op*/, Tensors& in, Tensors& out) { out[0].values = in[0].values; }
inline void compute(const graph::Detach& /*op*/, Tensors& in, Tensors& out) { out[0].values = in[0].values; }
inline void compute(const graph::Contiguous& /*op*/, Tensors& in, Tensors& out) {
  out[0].values = in[0].values;
}

inline void compute(const graph::Permute& op, Tensors& in, Tensors& out) {
  for (int64_t i = 0; i < in[0].size(); ++i)
    out[0][out[0].index(permuted(in[0].coordinates(i), op.dims))] = in[0][i];
}

inline void compute(const graph::Expand& /*op*/, Tensors& in, Tensors& out) {
  for (int64_t i = 0; i < out[0].size(); ++i) out[0][i] = in[0][broadcast_index(out[0], i, in[0])];
}

/// The element of `whole` that is element `index` of a part, which begins at `start` on `axis`.
inline int64_t index_in(const Tensor& whole, const Tensor& part, int64_t index, size_t axis, int64_t start) {
  Shape at = part.coordinates(index);
  at[axis] += start;
  return whole.index(at);
}

inline void compute(const graph::Concat& op, Tensors& in, Tensors& out) {
  int64_t start = 0;
  for (const Tensor& part : in) {
    for (int64_t i = 0; i < part.size(); ++i) out[0][index_in(out[0], part, i, op.axis, start)] = part[i];
    start += part.extent(op.axis);
  }
}

inline void compute(const graph::Slice& op, Tensors& in, Tensors& out) {
  for (int64_t i = 0; i < out[0].size(); ++i)
    out[0][i] = in[0][index_in(in[0], out[0], i, op.axis, op.start)];
}

inline void compute(const graph::AppendToCache& /*op*/, Tensors& in, Tensors& /*out*/) {
  const int64_t offset = std::llround(in[2][0]);
  for (int64_t i = 0; i < in[1].size(); ++i) {
    if (in[1].coordinates(i)[1] + offset < in[0].extent(1))
      in[0][index_in(in[0], in[1], i, 1, offset)] = in[1][i];
  }
}

inline void compute(const graph::Embedding& /*op*/, Tensors& in, Tensors& out) {
  const int64_t width = in[0].extent(1);
  for (int64_t i = 0; i < out[0].size(); ++i)
    out[0][i] = in[0][std::llround(in[1][i / width]) * width + i % width];
}

inline void compute(const graph::EmbeddingGrad& op, Tensors& in, Tensors& out) {
  const int64_t width = out[0].extent(1);
  for (int64_t i = 0; i < in[0].size(); ++i) {
    const int64_t id = std::llround(in[1][i / width]);
    if (id != op.forward.padding_idx) out[0][id * width + i % width] += in[0][i];
  }
}

}  // namespace trainer::test::reference
