#pragma once

#include <limits>

#include "ops/reference/tensor.hpp"

namespace trainer::test::reference {

inline void add_bias(const Tensors& in, Tensor& y) {
  for (int64_t i = 0; in.size() > 2 && i < y.size(); ++i) y[i] += in[2][i % y.channels()];
}

inline void compute(const graph::MatMul& op, Tensors& in, Tensors& out) {
  const int64_t rows = out[0].extent(0);
  const int64_t columns = out[0].extent(1);
  const int64_t inner = in[0].size() / rows;
  for (int64_t at = 0; at < out[0].size(); ++at) {
    const int64_t i = at / columns;
    const int64_t j = at % columns;
    for (int64_t k = 0; k < inner; ++k) {
      out[0][at] += in[0][op.transpose_a ? k * rows + i : i * inner + k] *
                    in[1][op.transpose_b ? j * inner + k : k * columns + j];
    }
  }
  add_bias(in, out[0]);
}

/// Calls visit(pixel of x, pixel of y, tap) for every tap that falls inside the image.
template <class Visit>
void for_each_tap(const graph::Window& window, const Tensor& x, const Tensor& y, const Visit& visit) {
  for (int64_t pixel = 0; pixel < y.type.rows(); ++pixel) {
    const int64_t image = pixel / y.extent(2) / y.extent(1);
    for (int64_t tap = 0; tap < window.size[0] * window.size[1]; ++tap) {
      const int64_t h = pixel / y.extent(2) % y.extent(1) * window.stride[0] - window.padding[0] +
                        tap / window.size[1] * window.dilation[0];
      const int64_t w = pixel % y.extent(2) * window.stride[1] - window.padding[1] +
                        tap % window.size[1] * window.dilation[1];
      if (h < 0 || h >= x.extent(1) || w < 0 || w >= x.extent(2)) continue;
      visit((image * x.extent(1) + h) * x.extent(2) + w, pixel, tap);
    }
  }
}

/// Calls visit(x, filter, y) on the elements of every product in a convolution.
template <class Visit>
void for_each_product(const graph::Conv& op, Tensor& x, Tensor& filters, Tensor& y, const Visit& visit) {
  const int64_t inputs = x.channels() / op.groups;
  const int64_t outputs = y.channels() / op.groups;
  const int64_t taps = op.window.size[0] * op.window.size[1];
  for_each_tap(op.window, x, y, [&](int64_t from, int64_t to, int64_t tap) {
    for (int64_t k = 0; k < outputs * op.groups; ++k) {
      double* source = &x[from * x.channels() + k / outputs * inputs];
      double* filter = &filters[(k * taps + tap) * inputs];
      double& target = y[to * y.channels() + k];
      for (int64_t c = 0; c < inputs; ++c) visit(source[c], filter[c], target);
    }
  });
}

inline void compute(const graph::Conv& op, Tensors& in, Tensors& out) {
  for_each_product(op, in[0], in[1], out[0], [](double x, double w, double& y) { y += x * w; });
  add_bias(in, out[0]);
}

inline void compute(const graph::ConvInputGrad& op, Tensors& in, Tensors& out) {
  for_each_product(op.forward, out[0], in[1], in[0], [](double& dx, double w, double dy) { dx += dy * w; });
}

inline void compute(const graph::ConvFilterGrad& op, Tensors& in, Tensors& out) {
  for_each_product(op.forward, in[1], out[0], in[0], [](double x, double& dw, double dy) { dw += dy * x; });
}

/// Calls visit(element of x, element of y, tap) for each channel of each tap.
template <class Visit>
void for_each_pooled(const graph::Window& window, const Tensor& x, const Tensor& y, const Visit& visit) {
  const int64_t channels = x.channels();
  for_each_tap(window, x, y, [&](int64_t from, int64_t to, int64_t tap) {
    for (int64_t c = 0; c < channels; ++c)
      visit(from * channels + c, to * channels + c, static_cast<double>(tap));
  });
}

inline void compute(const graph::MaxPool& op, Tensors& in, Tensors& out) {
  out[0].values.assign(out[0].size(), -std::numeric_limits<double>::infinity());
  for_each_pooled(op.window, in[0], out[0], [&](int64_t from, int64_t to, double tap) {
    if (in[0][from] <= out[0][to]) return;
    out[0][to] = in[0][from];
    out[1][to] = tap;
  });
}

inline void compute(const graph::MaxPoolGrad& op, Tensors& in, Tensors& out) {
  for_each_pooled(op.window, out[0], in[0], [&](int64_t from, int64_t to, double tap) {
    if (in[1][to] == tap) out[0][from] += in[0][to];
  });
}

inline double area(const graph::Window& window) {
  return static_cast<double>(window.size[0] * window.size[1]);
}

inline void compute(const graph::AvgPool& op, Tensors& in, Tensors& out) {
  for_each_pooled(op.window, in[0], out[0], [&](int64_t from, int64_t to, double /*tap*/) {
    out[0][to] += in[0][from] / area(op.window);
  });
}

inline void compute(const graph::AvgPoolGrad& op, Tensors& in, Tensors& out) {
  for_each_pooled(op.window, out[0], in[0], [&](int64_t from, int64_t to, double /*tap*/) {
    out[0][from] += in[0][to] / area(op.window);
  });
}

}  // namespace trainer::test::reference
