#include "cuda/lowering.hpp"
#include "cuda/strips.cuh"
#include "kernels/statistics.hpp"

namespace trainer::cuda {
namespace {

// Squares are taken about one row of x, which keeps the digits of a small variance beside a large mean.
template <class P>
void moments(P /*pack*/, Site& site) {
  const Packs<P> x(site.in[0]);
  const auto* elements = site.in[0].as<typename P::Element>();
  auto* result = site.out[0].as<double>();
  const unsigned rows = site.in[0].rows();
  const unsigned channels = site.in[0].channels();
  const unsigned centre_row = rows / 3;
  sum_strips<2, P>(
      site, site.in[0],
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
      });
}

}  // namespace

void lower(const graph::Moments& /*op*/, Site& site) {
  with_row_pack(site.in[0], [&](auto pack) { moments(pack, site); });
}

void lower(const graph::BatchStatistics& /*op*/, Site& site) {
  const auto* sums = site.in[0].as<double>();
  float* statistics = site.out[0].as();
  const unsigned channels = site.out[0].channels();
  for_each_item(site, channels,
                [=] __device__(unsigned c) { kernels::write_statistics(sums, c, channels, statistics); });
}

void lower(const graph::StoredStatistics& /*op*/, Site& site) {
  const float* mean = site.in[0].as();
  const float* variance = site.in[1].as();
  float* statistics = site.out[0].as();
  const unsigned channels = site.out[0].channels();
  for_each_item(site, channels, [=] __device__(unsigned c) {
    kernels::write_stored(mean, variance, c, channels, statistics);
  });
}

void lower(const graph::RunningShare& op, Site& site) {
  const float* statistics = site.in[0].as();
  const float* later = site.in[1].as();
  const float* share = site.in[2].as();
  float* shares = site.out[0].as();
  const unsigned channels = site.out[0].channels();
  for_each_item(site, channels, [=] __device__(unsigned c) {
    kernels::write_shares(statistics, op.weight(*later, *share), c, channels, shares);
  });
}

void lower(const graph::BlendRunning& op, Site& site) {
  float* mean = site.in[0].as();
  float* variance = site.in[1].as();
  auto* tracked = site.in[2].as<int64_t>();
  const float* shares = site.in[3].as();
  const float* batches = site.in[4].as();
  const auto* verdict = site.in[5].as<graph::Verdict>();
  const unsigned channels = site.in[0].channels();
  for_each_item(site, channels, [=] __device__(unsigned c) {
    if (verdict->accepted == 0) return;
    const int64_t writes = op.writes(*batches);
    kernels::blend_running(shares, kernels::kept_after(static_cast<double>(writes), op.momentum), c, channels,
                           mean, variance);
    if (c == 0) *tracked += writes;
  });
}

}  // namespace trainer::cuda
