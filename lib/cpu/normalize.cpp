#include <cmath>

#include "cpu/lowering.hpp"
#include "cpu/row_sums.hpp"
#include "kernels/elementwise.hpp"

namespace trainer::cpu {
namespace {

/// A batch norm's numbers for each channel, as the inner loops want them.
struct Channels {
  int64_t count;
  const float* mean;
  const float* inverse_count;
  const float* inverse_deviation;
  const float* scale;
  const float* bias;

  float normalize(float x, int64_t c) const { return kernels::normalize(x, mean[c], scale[c], bias[c]); }

  /// The gradient in front of the ReLU, if there is one.
  template <bool relu>
  float unmask(float dy, float x, int64_t c) const {
    return !relu || normalize(x, c) > 0 ? dy : 0;
  }
};

/// Makes Channels from the operands (statistics, weight, bias) that start at `first`.
class ChannelSource {
 public:
  ChannelSource(Site& site, size_t first, float eps)
      : statistics_(site.in[first]),
        weight_(site.in[first + 1]),
        bias_(site.in[first + 2]),
        scratch_(site.scratch(2 * weight_.type.bytes())),
        eps_(eps) {}

  Channels operator()() const {
    const int64_t count = weight_.type.channels();
    const float* statistics = statistics_.as();
    const float* weight = weight_.as();
    float* inverse_deviation = scratch_.as();
    float* scale = inverse_deviation + count;
    for (int64_t c = 0; c < count; ++c) {
      inverse_deviation[c] = 1 / std::sqrt(statistics[count + c] + eps_);
      scale[c] = weight[c] * inverse_deviation[c];
    }
    return {count, statistics, statistics + 2 * count, inverse_deviation, scale, bias_.as()};
  }

 private:
  Operand statistics_;
  Operand weight_;
  Operand bias_;
  Operand scratch_;
  float eps_;
};

template <bool relu, bool has_residual>
Kernel lower_normalize(float eps, Site& site) {
  return [in = site.in, out = site.out[0], source = ChannelSource(site, 1, eps)] {
    const Channels channels = source();
    for_each_item(out.type.rows(), channels.count,
                  [channels, x = in[0].as(), residual = in.back().as(), y = out.as()](int64_t row) {
                    const int64_t at = row * channels.count;
                    for_each_lane(channels.count, [&](int64_t c) {
                      float value = channels.normalize(x[at + c], c);
                      if (has_residual) value += residual[at + c];
                      y[at + c] = relu ? kernels::relu(value) : value;
                    });
                  });
  };
}

template <bool relu>
Kernel lower_sums(float eps, Site& site) {
  const TensorType& type = site.in[0].type;
  return [in = site.in, out = site.out, source = ChannelSource(site, 2, eps),
          sum = RowSums(site, type.rows(), 2 * type.channels(), type.channels())] {
    const Channels channels = source();
    const double* sums = sum([channels, dy = in[0].as(), x = in[1].as()](int64_t row, float* block) {
      const int64_t at = row * channels.count;
      for_each_lane(channels.count, [&](int64_t c) {
        const float gradient = channels.unmask<relu>(dy[at + c], x[at + c], c);
        block[c] += gradient * (x[at + c] - channels.mean[c]);
        block[channels.count + c] += gradient;
      });
    });
    float* weight_gradient = out[0].as();
    for (int64_t c = 0; c < channels.count; ++c)
      weight_gradient[c] = static_cast<float>(sums[c] * channels.inverse_deviation[c]);
    std::copy_n(sums + channels.count, channels.count, out[1].as());
  };
}

template <bool relu>
Kernel lower_gradient(float eps, Site& site) {
  return [in = site.in, out = site.out[0], source = ChannelSource(site, 2, eps),
          scratch = site.scratch(2 * site.in[3].type.bytes())] {
    const Channels channels = source();
    const float* weight_gradient = in[5].as();
    const float* bias_gradient = in[6].as();
    float* slope = scratch.as();
    float* offset = slope + channels.count;
    for (int64_t c = 0; c < channels.count; ++c) {
      slope[c] = weight_gradient[c] * channels.inverse_deviation[c] * channels.inverse_count[c];
      offset[c] = bias_gradient[c] * channels.inverse_count[c];
    }
    for_each_item(out.type.rows(), channels.count,
                  [channels, slope, offset, dy = in[0].as(), x = in[1].as(), dx = out.as()](int64_t row) {
                    const int64_t at = row * channels.count;
                    for_each_lane(channels.count, [&](int64_t c) {
                      const float gradient = channels.unmask<relu>(dy[at + c], x[at + c], c);
                      dx[at + c] = channels.scale[c] *
                                   (gradient - offset[c] - (x[at + c] - channels.mean[c]) * slope[c]);
                    });
                  });
  };
}

}  // namespace

Kernel lower(const graph::Normalize& op, Site& site) {
  const bool has_residual = site.in.size() == 5;
  if (op.relu)
    return has_residual ? lower_normalize<true, true>(op.eps, site)
                        : lower_normalize<true, false>(op.eps, site);
  return has_residual ? lower_normalize<false, true>(op.eps, site)
                      : lower_normalize<false, false>(op.eps, site);
}

Kernel lower(const graph::NormalizeSums& op, Site& site) {
  return op.relu ? lower_sums<true>(op.eps, site) : lower_sums<false>(op.eps, site);
}

Kernel lower(const graph::NormalizeGrad& op, Site& site) {
  return op.relu ? lower_gradient<true>(op.eps, site) : lower_gradient<false>(op.eps, site);
}

}  // namespace trainer::cpu
