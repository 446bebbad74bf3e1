#include "cuda/lowering.hpp"
#include "cuda/strips.cuh"
#include "cuda/warp_rows.cuh"

namespace trainer::cuda {
namespace {

/// Maps a row's elements to their normalised values.
struct RowNorm {
  float mean = 0;
  float scale = 0;

  template <class P>
  __device__ RowNorm(const graph::LayerNorm& op, const WarpRow& row, const Packs<P>& x) {
    if (op.centers) mean = row.mean([&](unsigned i) { return x[i][0]; });
    const float variance = row.mean([&](unsigned i) { return (x[i][0] - mean) * (x[i][0] - mean); });
    scale = kernels::inverse_deviation(variance, op.eps);
  }

  __device__ float operator()(float x) const { return (x - mean) * scale; }
};

const float* input_or_null(const LoweringContext& context, size_t index) {
  return index < context.in.size() ? context.in[index].as() : nullptr;
}

template <class P>
void layer_norm(P /*single*/, graph::LayerNorm op, LoweringContext& context) {
  const Packs<P> x(context.in[0]);
  const float* weight = input_or_null(context, 1);
  const float* bias = input_or_null(context, 2);
  const Packs<P> y(context.out[0]);
  for_each_warp_row(context, context.in[0], [=] __device__(const WarpRow& row) {
    const RowNorm norm(op, row, x);
    row.for_each([&](unsigned i) {
      float value = norm(x[i][0]);
      if (weight != nullptr) value *= weight[i - row.first];
      if (bias != nullptr) value += bias[i - row.first];
      y.store(i, {value});
    });
  });
}

template <class P>
void sum_affine_gradients(P /*single*/, const RowNorm* norms, LoweringContext& context) {
  const Packs<P> dy(context.in[0]);
  const Packs<P> x(context.in[1]);
  float* of_weight = context.out[1].as();
  float* of_bias = context.out.size() > 2 ? context.out[2].as() : nullptr;
  sum_strips<2, P>(
      context, context.in[0],
      [=] __device__(const Strip& strip, Sums<2, P>& sums) {
        strip.walk(
            [&](unsigned i, Lanes<1> gradient, Lanes<1> input) {
              sums[0][0] += gradient[0] * norms[i / strip.columns](input[0]);
              sums[1][0] += gradient[0];
            },
            dy, x);
      },
      [=] __device__(unsigned c, const std::array<double, 2>& totals) {
        of_weight[c] = static_cast<float>(totals[0]);
        if (of_bias != nullptr) of_bias[c] = static_cast<float>(totals[1]);
      });
}

template <class P>
void layer_norm_gradient(P single, graph::LayerNorm op, LoweringContext& context) {
  const Packs<P> dy(context.in[0]);
  const Packs<P> x(context.in[1]);
  const float* weight = input_or_null(context, 2);
  const Packs<P> dx(context.out[0]);
  auto* norms = context.scratch<RowNorm>(context.in[0].rows());
  for_each_warp_row(context, context.in[0], [=] __device__(const WarpRow& row) {
    const RowNorm norm(op, row, x);
    if (row.lane == 0) norms[row.first / row.width] = norm;
    const auto weighted = [&](unsigned i) {
      return weight != nullptr ? dy[i][0] * weight[i - row.first] : dy[i][0];
    };
    const float offset = op.centers ? row.mean(weighted) : 0;
    const float slope = row.mean([&](unsigned i) { return weighted(i) * norm(x[i][0]); });
    row.for_each(
        [&](unsigned i) { dx.store(i, {norm.scale * (weighted(i) - offset - norm(x[i][0]) * slope)}); });
  });
  if (context.out.size() > 1) sum_affine_gradients(single, norms, context);
}

}  // namespace

void lower(const graph::LayerNorm& op, LoweringContext& context) {
  with_single(context.in[0], [&](auto single) { layer_norm(single, op, context); });
}

void lower(const graph::LayerNormGrad& op, LoweringContext& context) {
  with_single(context.in[0], [&](auto single) { layer_norm_gradient(single, op.forward, context); });
}

}  // namespace trainer::cuda
