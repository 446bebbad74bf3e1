#include <cmath>

#include "cpu/lowering.hpp"
#include "cpu/row_sums.hpp"

namespace trainer::cpu {
namespace {

/// A rough mean of each channel. Squares taken about it keep the digits of a small variance.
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

Kernel lower(const graph::Moments& /*op*/, Site& site) {
  const int64_t rows = site.in[0].type.rows();
  const int64_t channels = site.in[0].type.channels();
  return
      [rows, channels, in = site.in[0], out = site.out[0], scratch = site.scratch(channels * sizeof(float)),
       sum = RowSums(site, rows, 2 * channels, channels)] {
        const float* x = in.as();
        float* centre = scratch.as();
        estimate_means(x, rows, channels, centre);
        const double* sums = sum([channels, x, centre](int64_t row, float* block) {
          for_each_lane(channels, [&](int64_t c) {
            const float offset = x[row * channels + c] - centre[c];
            block[c] += offset;
            block[channels + c] += offset * offset;
          });
        });
        auto* moments = out.as<double>();
        const auto count = static_cast<double>(rows);
        for (int64_t c = 0; c < channels; ++c) {
          moments[c] = sums[c] + count * centre[c];
          moments[channels + c] = sums[channels + c] + centre[c] * (sums[c] + moments[c]);
          moments[2 * channels + c] = count;
        }
      };
}

Kernel lower(const graph::BatchStatistics& /*op*/, Site& site) {
  return [in = site.in[0], out = site.out[0]] {
    const int64_t channels = out.type.channels();
    const auto* moments = in.as<double>();
    float* statistics = out.as();
    for (int64_t c = 0; c < channels; ++c) {
      const double count = moments[2 * channels + c];
      const double share = count > 0 ? 1 / count : 0;
      const double mean = moments[c] * share;
      statistics[c] = static_cast<float>(mean);
      statistics[channels + c] =
          static_cast<float>(std::max(moments[channels + c] * share - mean * mean, 0.0));
      statistics[2 * channels + c] = static_cast<float>(share);
    }
  };
}

Kernel lower(const graph::StoredStatistics& /*op*/, Site& site) {
  return [in = site.in, out = site.out[0]] {
    const int64_t channels = out.type.channels();
    std::copy_n(in[0].as(), channels, out.as());
    std::copy_n(in[1].as(), channels, out.as() + channels);
    std::fill_n(out.as() + 2 * channels, channels, 0.0F);
  };
}

Kernel lower(const graph::RunningShare& op, Site& site) {
  return [op, in = site.in, out = site.out[0]] {
    const int64_t channels = out.type.channels();
    const float* statistics = in[0].as();
    const double later_writes =
        *in[1].as() * static_cast<double>(op.uses) + static_cast<double>(op.later_uses);
    const double weight = *in[2].as() * op.momentum * std::pow(1 - op.momentum, later_writes);
    float* shares = out.as();
    for (int64_t c = 0; c < channels; ++c) {
      const double unbiased_variance = statistics[channels + c] / (1.0 - statistics[2 * channels + c]);
      shares[c] = static_cast<float>(weight * statistics[c]);
      shares[channels + c] = static_cast<float>(weight * unbiased_variance);
    }
  };
}

Kernel lower(const graph::BlendRunning& op, Site& site) {
  return [op, in = site.in] {
    if (in[5].as<graph::Verdict>()->accepted == 0) return;
    const int64_t channels = in[0].type.channels();
    const int64_t writes = std::llround(*in[4].as()) * op.uses;
    const double kept = std::pow(1 - op.momentum, writes);
    for (int64_t row = 0; row < 2; ++row) {
      float* running = in[row].as();
      const float* shares = in[3].as() + row * channels;
      for (int64_t c = 0; c < channels; ++c) running[c] = static_cast<float>(kept * running[c] + shares[c]);
    }
    *in[2].as<int64_t>() += writes;
  };
}

}  // namespace trainer::cpu
