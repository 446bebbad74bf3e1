#include "cuda/lowering.hpp"
#include "cuda/shared_launch.cuh"
#include "cuda/strips.cuh"
#include "kernels/statistics.hpp"

namespace trainer::cuda {
namespace {

// One row of x is subtracted before squaring, which avoids cancellation when the variance is small and the
// mean is large.
template <class P>
void moments(P /*pack*/, LoweringContext& context) {
  const Packs<P> x(context.in[0]);
  const auto* elements = context.in[0].as<typename P::Element>();
  auto* result = context.out[0].as<double>();
  float* statistics = context.out.size() > 1 ? context.out[1].as() : nullptr;
  const unsigned rows = context.in[0].rows();
  const unsigned channels = context.in[0].columns();
  const unsigned centre_row = rows / 3;
  sum_strips<2, P>(
      context, context.in[0],
      [=] __device__(const Strip& strip, Sums<2, P>& sums) {
        const Lanes<P::width> centre = x[centre_row * strip.columns + strip.column];
        strip.walk(
            [&](unsigned /*index*/, const Lanes<P::width>& lanes) {
              for (unsigned k = 0; k < P::width; ++k) {
                const float offset = lanes[k] - centre[k];
                sums[0][k] += offset;
                sums[1][k] += offset * offset;
              }
            },
            x);
      },
      [=] __device__(unsigned c, const std::array<double, 2>& totals) {
        kernels::write_moments(totals[0], totals[1], rows,
                               static_cast<float>(elements[centre_row * channels + c]), c, channels, result);
        if (statistics != nullptr) kernels::write_statistics(result, c, channels, statistics);
      });
}

struct WriteDeltas {
  graph::RunningStatsDelta op;
  const float* statistics;
  const float* later;
  const float* scale;
  float* deltas;

  __device__ void operator()(unsigned c, unsigned channels) const {
    kernels::write_running_deltas(statistics, op.weight(*later, *scale), c, channels, deltas);
  }
};

struct ApplyDeltas {
  graph::UpdateRunningStats op;
  float* mean;
  float* variance;
  int64_t* tracked;
  const float* deltas;
  const float* batches;
  const graph::GradientStatus* status;

  __device__ void operator()(unsigned c, unsigned channels) const {
    if (status->accepted == 0) return;
    const int64_t times = op.times_applied(*batches);
    kernels::update_running_stats(deltas, kernels::kept_after(static_cast<double>(times), op.momentum), c,
                                  channels, mean, variance);
    if (c == 0) *tracked += times;
  }
};

}  // namespace

void lower(const graph::Moments& /*op*/, LoweringContext& context) {
  with_row_pack(context.in[0], [&](auto pack) { moments(pack, context); });
}

void lower(const graph::BatchStatistics& /*op*/, LoweringContext& context) {
  const auto* sums = context.in[0].as<double>();
  float* statistics = context.out[0].as();
  const unsigned channels = context.out[0].columns();
  for_each_item(context, channels,
                [=] __device__(unsigned c) { kernels::write_statistics(sums, c, channels, statistics); });
}

void lower(const graph::StoredStatistics& /*op*/, LoweringContext& context) {
  const float* mean = context.in[0].as();
  const float* variance = context.in[1].as();
  float* statistics = context.out[0].as();
  const unsigned channels = context.out[0].columns();
  for_each_item(context, channels, [=] __device__(unsigned c) {
    kernels::write_stored(mean, variance, c, channels, statistics);
  });
}

void lower(const graph::RunningStatsDelta& op, LoweringContext& context) {
  const std::vector<Operand>& in = context.in;
  for_each_item_shared(context, context.out[0].columns(),
                       WriteDeltas{op, in[0].as(), in[1].as(), in[2].as(), context.out[0].as()});
}

void lower(const graph::UpdateRunningStats& op, LoweringContext& context) {
  const std::vector<Operand>& in = context.in;
  for_each_item_shared(context, in[0].columns(),
                       ApplyDeltas{op, in[0].as(), in[1].as(), in[2].as<int64_t>(), in[3].as(), in[4].as(),
                                   in[5].as<graph::GradientStatus>()});
}

}  // namespace trainer::cuda
