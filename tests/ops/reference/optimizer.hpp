#pragma once

#include <algorithm>
#include <numeric>

#include "ops/reference/tensor.hpp"

namespace trainer::test::reference {

inline void compute(const graph::SumSquares& op, Tensors& in, Tensors& out) {
  for (const graph::Segment& segment : op.segments) {
    for (int64_t i = 0; i < segment.count; ++i) {
      out[0][segment.first_chunk + i / graph::chunk_elements] += std::pow(
          std::clamp<double>(in[0][segment.gradient_offset + i] * in[1][0], -op.clip_value, op.clip_value),
          2);
    }
  }
}

inline void compute(const graph::CheckGradients& op, Tensors& in, Tensors& out) {
  const double squares = std::accumulate(in[0].values.begin(), in[0].values.end(), 0.0);
  const double norm = std::sqrt(squares);
  out[0].values = {norm, std::min(1.0, op.clip_norm / (norm + 1e-6)), 1, in[2][0] != 0 ? 1.0 : 0.0, in[3][0]};
}

/// One element of a parameter, and its place in the state buffers.
struct Element {
  double& weight;
  double gradient;
  Tensor* state;
  int64_t at;
};

inline void step_sgd(const kernels::Hyperparameters& h, double lr, double step, const Element& e) {
  double direction = e.gradient + h.weight_decay * e.weight;
  if (h.momentum != 0) {
    double& buffer = e.state[0][e.at];
    buffer = step == 1 ? direction : h.momentum * buffer + (1 - h.dampening) * direction;
    direction = h.nesterov ? direction + h.momentum * buffer : buffer;
  }
  e.weight -= lr * direction;
}

inline void step_adam(const kernels::Hyperparameters& h, double lr, double step, bool decoupled,
                      const Element& e) {
  const double gradient = e.gradient + (decoupled ? 0 : h.weight_decay * e.weight);
  if (decoupled) e.weight -= lr * h.weight_decay * e.weight;
  const double mean = e.state[0][e.at] = h.beta1 * e.state[0][e.at] + (1 - h.beta1) * gradient;
  double square = e.state[1][e.at] = h.beta2 * e.state[1][e.at] + (1 - h.beta2) * gradient * gradient;
  if (h.amsgrad) square = e.state[2][e.at] = std::max(e.state[2][e.at], square);
  e.weight -=
      lr * mean / (1 - std::pow(h.beta1, step)) / (std::sqrt(square / (1 - std::pow(h.beta2, step))) + h.eps);
}

inline void step_rmsprop(const kernels::Hyperparameters& h, double lr, const Element& e) {
  const double gradient = e.gradient + h.weight_decay * e.weight;
  double variance = e.state[0][e.at] = h.alpha * e.state[0][e.at] + (1 - h.alpha) * gradient * gradient;
  if (h.centered) {
    double& mean = e.state[h.momentum != 0 ? 2 : 1][e.at];
    mean = h.alpha * mean + (1 - h.alpha) * gradient;
    variance -= mean * mean;
  }
  double direction = gradient / (std::sqrt(variance) + h.eps);
  if (h.momentum != 0) direction = e.state[1][e.at] = h.momentum * e.state[1][e.at] + direction;
  e.weight -= lr * direction;
}

inline void compute(const graph::OptimizerStep& op, Tensors& in, Tensors& /*out*/) {
  const Tensor& status = in[4];
  if (status[3] == 0) return;
  for (const graph::Segment& segment : op.segments) {
    const kernels::Hyperparameters& h = segment.settings;
    const double step = in[2][segment.counter_offset] += 1;
    for (int64_t i = 0; i < segment.count; ++i) {
      const int64_t at = segment.gradient_offset + i;
      const double gradient =
          std::clamp<double>(in[1][at] * status[4], -op.clip_value, op.clip_value) * status[1];
      const Element element{in[0][segment.weight_offset + i], h.maximize ? -gradient : gradient,
                            in.data() + 5, at};
      if (op.kind == kernels::Optimizer::sgd) {
        step_sgd(h, h.lr * in[3][0], step, element);
      } else if (op.kind == kernels::Optimizer::rmsprop) {
        step_rmsprop(h, h.lr * in[3][0], element);
      } else {
        step_adam(h, h.lr * in[3][0], step, op.kind == kernels::Optimizer::adamw, element);
      }
    }
  }
}

inline void compute(const graph::UpdateEma& /*op*/, Tensors& in, Tensors& /*out*/) {
  for (int64_t i = 0; in[2][3] != 0 && i < in[0].size(); ++i)
    in[0][i] = (1.0 - in[3][0]) * in[0][i] + in[3][0] * in[1][i];
}

}  // namespace trainer::test::reference
