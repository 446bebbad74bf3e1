#pragma once

#include "kernels/random.hpp"
#include "ops/reference/op_tables.hpp"

namespace trainer::test::reference {

/// The interpreter rounds each result to its dtype.
inline void compute(const graph::Cast& /*op*/, Tensors& in, Tensors& out) { out[0].values = in[0].values; }

inline void compute(const graph::Clamp& /*op*/, Tensors& in, Tensors& out) {
  for (int64_t i = 0; i < out[0].size(); ++i) out[0][i] = std::clamp(in[0][i], -in[1][0], in[1][0]);
}

inline void compute(const graph::Unary& op, Tensors& in, Tensors& out) {
  const auto at = unary_references.at(row_of(op.kind).name).at;
  for (int64_t i = 0; i < out[0].size(); ++i) out[0][i] = at(in[0][i], op.parameter).value;
}

inline void compute(const graph::UnaryGrad& op, Tensors& in, Tensors& out) {
  const auto at = unary_references.at(row_of(op.forward.kind).name).at;
  for (int64_t i = 0; i < out[0].size(); ++i) out[0][i] = in[0][i] * at(in[1][i], op.forward.parameter).slope;
}

inline void compute(const graph::Binary& op, Tensors& in, Tensors& out) {
  const auto function = binary_references.at(row_of(op.kind).name);
  for (int64_t i = 0; i < out[0].size(); ++i)
    out[0][i] = function(in[0][broadcast_index(out[0], i, in[0])], in[1][broadcast_index(out[0], i, in[1])]);
}

inline void compute(const graph::Reduce& op, Tensors& in, Tensors& out) {
  std::vector<Terms> terms(out[0].size());
  for (int64_t i = 0; i < in[0].size(); ++i) terms[broadcast_index(in[0], i, out[0])].push_back(in[0][i]);
  std::transform(terms.begin(), terms.end(), out[0].values.begin(),
                 reduce_references.at(row_of(op.kind).name));
}

/// The random stream is part of the op's definition, so it is the only code that is shared with the backends.
inline void compute(const graph::Dropout& op, Tensors& in, Tensors& out) {
  const Tensor& x = in[0];
  for (int64_t n = 0; n < x.extent(0); ++n) {
    kernels::RandomStream random({op.seed, kernels::RandomUse::dropout, op.stream,
                                  static_cast<uint32_t>(in[1][0]),
                                  static_cast<uint32_t>(static_cast<int64_t>(in[1][1]) + n)});
    for (int64_t position = 0; position < x.positions(); ++position) {
      for (int64_t c = 0; c < x.channels(); ++c) {
        const int64_t i = x.index(n, c, position);
        if (random.uniform() >= op.p) out[0][i] = x[i] / (1.0 - op.p);
      }
    }
  }
}

inline void compute(const graph::Uniform& op, Tensors& in, Tensors& out) {
  for (int64_t n = 0; n < op.samples; ++n) {
    kernels::RandomStream random({op.seed, kernels::RandomUse::dropout, op.stream,
                                  static_cast<uint32_t>(in[0][0]),
                                  static_cast<uint32_t>(static_cast<int64_t>(in[0][1]) + n)});
    for (int64_t i = 0; i < op.per_sample; ++i) out[0][n * op.per_sample + i] = random.uniform();
  }
}

}  // namespace trainer::test::reference
