#include <cmath>

#include "cpu/lines.hpp"
#include "cpu/lowering.hpp"
#include "cpu/row_sums.hpp"
#include "kernels/statistics.hpp"

namespace trainer::cpu {
namespace {

/// A rough mean of each channel. Subtracting it before squaring avoids cancellation when the variance is
/// small.
void estimate_means(const float* x, int64_t rows, int64_t channels, float* means) {
  constexpr int64_t probes = 16;
  constexpr int64_t scatter = 7919;  // A prime, so that the probes do not all hit one corner of the images.
  std::fill_n(means, channels, 0.0F);
  for (int64_t probe = 0; probe < probes; ++probe) {
    const float* row = x + probe * scatter % rows * channels;
    for (int64_t c = 0; c < channels; ++c) means[c] += row[c] / probes;
  }
}

}  // namespace

Kernel lower(const graph::Moments& /*op*/, LoweringContext& context) {
  const Lines lines(context.in[0].type);
  return [lines, in = context.in[0], out = context.out,
          scratch = context.scratch(lines.width() * sizeof(float)),
          sum = RowSums(context, lines.count(), 2 * lines.width(), lines.width())] {
    const int64_t rows = in.type.rows();
    const float* x = in.as();
    estimate_means(x, rows, lines.channels(), scratch.as());
    const float* centre = lines.fill(scratch.as(), [means = scratch.as()](int64_t c) { return means[c]; });
    const double* sums = sum([lines, x, centre](int64_t line, float* block) {
      for_each_lane(lines[line].count, [&, at = lines[line].first](int64_t i) {
        const float offset = x[at + i] - centre[i];
        block[i] += offset;
        block[lines.width() + i] += offset * offset;
      });
    });
    for (int64_t c = 0; c < lines.channels(); ++c) {
      kernels::write_moments(lines.total(sums, c), lines.total(sums + lines.width(), c),
                             static_cast<double>(rows), centre[c], c, lines.channels(), out[0].as<double>());
      if (out.size() > 1) kernels::write_statistics(out[0].as<double>(), c, lines.channels(), out[1].as());
    }
  };
}

Kernel lower(const graph::BatchStatistics& /*op*/, LoweringContext& context) {
  return [in = context.in[0], out = context.out[0]] {
    const int64_t channels = out.type.columns();
    for (int64_t c = 0; c < channels; ++c) kernels::write_statistics(in.as<double>(), c, channels, out.as());
  };
}

Kernel lower(const graph::StoredStatistics& /*op*/, LoweringContext& context) {
  return [in = context.in, out = context.out[0]] {
    const int64_t channels = out.type.columns();
    for (int64_t c = 0; c < channels; ++c)
      kernels::write_stored(in[0].as(), in[1].as(), c, channels, out.as());
  };
}

Kernel lower(const graph::RunningStatsDelta& op, LoweringContext& context) {
  return [op, in = context.in, out = context.out[0]] {
    const int64_t channels = out.type.columns();
    const double weight = op.weight(*in[1].as(), *in[2].as());
    for (int64_t c = 0; c < channels; ++c)
      kernels::write_running_deltas(in[0].as(), weight, c, channels, out.as());
  };
}

Kernel lower(const graph::UpdateRunningStats& op, LoweringContext& context) {
  return [op, in = context.in] {
    if (in[5].as<graph::GradientStatus>()->accepted == 0) return;
    const int64_t channels = in[0].type.columns();
    const int64_t times = op.times_applied(*in[4].as());
    const double kept = kernels::kept_after(static_cast<double>(times), op.momentum);
    for (int64_t c = 0; c < channels; ++c)
      kernels::update_running_stats(in[3].as(), kept, c, channels, in[0].as(), in[1].as());
    *in[2].as<int64_t>() += times;
  };
}

}  // namespace trainer::cpu
