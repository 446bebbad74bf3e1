#pragma once

#include <algorithm>
#include <numbers>

#include "kernels/random.hpp"
#include "ops/reference/tensor.hpp"

namespace trainer::test::reference {

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

struct ValueAndSlope {
  double value;
  double slope;
};

inline ValueAndSlope activate(const graph::Activation& op, double x) {
  using Kind = graph::Activation::Kind;
  const double below = (1 + std::erf(x / std::numbers::sqrt2)) / 2;
  const double s = sigmoid(x);
  switch (op.kind) {
    case Kind::relu: return {std::max(x, 0.0), x > 0 ? 1.0 : 0.0};
    case Kind::leaky_relu: return {x > 0 ? x : x * op.negative_slope, x > 0 ? 1.0 : op.negative_slope};
    case Kind::gelu: return {x * below, below + x * std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi)};
    case Kind::silu: return {x * s, s + x * s * (1 - s)};
    case Kind::sigmoid: return {s, s * (1 - s)};
    case Kind::tanh: break;
  }
  return {std::tanh(x), 1 / std::pow(std::cosh(x), 2)};
}

inline void compute(const graph::Cast& /*op*/, Tensors& in, Tensors& out) { out[0].values = in[0].values; }

inline void compute(const graph::Scale& op, Tensors& in, Tensors& out) {
  for (int64_t i = 0; i < out[0].size(); ++i) out[0][i] = in[0][i] * op.factor;
}

inline void compute(const graph::Clamp& /*op*/, Tensors& in, Tensors& out) {
  for (int64_t i = 0; i < out[0].size(); ++i) out[0][i] = std::clamp(in[0][i], -in[1][0], in[1][0]);
}

inline void compute(const graph::Activation& op, Tensors& in, Tensors& out) {
  for (int64_t i = 0; i < out[0].size(); ++i) out[0][i] = activate(op, in[0][i]).value;
}

inline void compute(const graph::ActivationGrad& op, Tensors& in, Tensors& out) {
  for (int64_t i = 0; i < out[0].size(); ++i) out[0][i] = in[0][i] * activate(op.forward, in[1][i]).slope;
}

/// The keyed stream is the op's definition, so this alone is shared with the backends.
inline void compute(const graph::Dropout& op, Tensors& in, Tensors& out) {
  const int64_t size = in[0].size() / in[0].extent(0);
  for (int64_t n = 0; n < in[0].extent(0); ++n) {
    kernels::RandomStream random({op.seed, kernels::RandomUse::dropout, op.site,
                                  static_cast<uint32_t>(in[1][0]),
                                  static_cast<uint32_t>(static_cast<int64_t>(in[1][1]) + n)});
    for (int64_t i = n * size; i < (n + 1) * size; ++i) {
      if (random.uniform() >= op.p) out[0][i] = in[0][i] / (1.0 - op.p);
    }
  }
}

}  // namespace trainer::test::reference
