#pragma once

#include <algorithm>

#include "ops/reference/op_tables.hpp"

namespace trainer::test::reference {

inline void compute(const graph::BatchStatistics& /*op*/, Tensors& in, Tensors& out) {
  const int64_t channels = in[0].channels();
  for (int64_t c = 0; c < channels; ++c) {
    const double count = in[0][2 * channels + c];
    if (count == 0) continue;
    out[0][c] = in[0][c] / count;
    out[0][channels + c] = in[0][channels + c] / count - out[0][c] * out[0][c];
    out[0][2 * channels + c] = 1 / count;
  }
}

inline void compute(const graph::Moments& /*op*/, Tensors& in, Tensors& out) {
  const int64_t channels = in[0].channels();
  for (int64_t i = 0; i < in[0].size(); ++i) {
    const int64_t c = in[0].channel_of(i);
    out[0][c] += in[0][i];
    out[0][channels + c] += in[0][i] * in[0][i];
    out[0][2 * channels + c] += 1;
  }
  Tensors statistics{out[1]};
  compute(graph::BatchStatistics{}, out, statistics);
  out[1] = statistics[0];
}

inline void compute(const graph::StoredStatistics& /*op*/, Tensors& in, Tensors& out) {
  for (int64_t c = 0; c < in[0].size(); ++c) {
    out[0][c] = in[0][c];
    out[0][in[0].size() + c] = in[1][c];
  }
}

/// One element of a batch norm, from the operands (x, statistics, weight, bias).
struct Normalized {
  int64_t channel;
  double deviation;
  double standard;
  double output;

  Normalized(const Tensor* operands, int64_t i, double eps)
      : channel(operands[0].channel_of(i)),
        deviation(std::sqrt(operands[1][operands[0].channels() + channel] + eps)),
        standard((operands[0][i] - operands[1][channel]) / deviation),
        output(standard * operands[2][channel] + operands[3][channel]) {}
};

inline ValueAndSlope activate(graph::Activation activation, double x) {
  if (activation == graph::Activation::none) return {x, 1};
  return unary_references.at(row_of(function_of(activation)).name).at(x, 0);
}

inline void compute(const graph::BatchNorm& op, Tensors& in, Tensors& out) {
  for (int64_t i = 0; i < out[0].size(); ++i) {
    const double y = Normalized(in.data(), i, op.eps).output + (in.size() > 4 ? in[4][i] : 0);
    out[0][i] = activate(op.activation, y).value;
  }
}

inline void compute(const graph::BatchNormParameterGrads& op, Tensors& in, Tensors& out) {
  for (int64_t i = 0; i < in[0].size(); ++i) {
    const Normalized x(&in[1], i, op.eps);
    const double dy = in[0][i] * activate(op.activation, x.output).slope;
    out[0][x.channel] += dy * x.standard;
    out[1][x.channel] += dy;
  }
}

inline void compute(const graph::BatchNormGrad& op, Tensors& in, Tensors& out) {
  for (int64_t i = 0; i < in[0].size(); ++i) {
    const Normalized x(&in[1], i, op.eps);
    const double dy = in[0][i] * activate(op.activation, x.output).slope;
    const double through_statistics =
        (in[6][x.channel] + x.standard * in[5][x.channel]) * in[2][2 * in[0].channels() + x.channel];
    out[0][i] = (dy - through_statistics) * in[3][x.channel] / x.deviation;
  }
}

inline void compute(const graph::RunningStatsDelta& op, Tensors& in, Tensors& out) {
  const int64_t channels = in[0].channels();
  double weight = op.momentum * in[2][0];
  for (int64_t later = std::llround(in[1][0]) * op.uses + op.later_uses; later > 0; --later) {
    weight *= 1 - op.momentum;
  }
  for (int64_t c = 0; c < channels; ++c) {
    const double count = 1 / in[0][2 * channels + c];
    out[0][c] = weight * in[0][c];
    out[0][channels + c] = weight * in[0][channels + c] * count / (count - 1);
  }
}

inline void compute(const graph::UpdateRunningStats& op, Tensors& in, Tensors& /*out*/) {
  if (in[5][3] == 0) return;
  for (int64_t write = 0; write < std::llround(in[4][0]) * op.uses; ++write) {
    for (double& mean : in[0].values) mean *= 1 - op.momentum;
    for (double& variance : in[1].values) variance *= 1 - op.momentum;
    in[2][0] += 1;
  }
  for (int64_t i = 0; i < in[3].size(); ++i) in[i / in[0].size()][i % in[0].size()] += in[3][i];
}

}  // namespace trainer::test::reference
