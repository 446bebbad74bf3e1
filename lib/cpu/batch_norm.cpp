#include "cpu/lines.hpp"
#include "cpu/lowering.hpp"
#include "cpu/row_sums.hpp"

namespace trainer::cpu {
namespace {

/// A batch norm's per-channel values, repeated for each position in a line (see Lines).
struct Channels {
  const float* mean;
  const float* inverse_deviation;
  const float* scale;
  const float* bias;

  float normalize(float x, int64_t i) const { return kernels::normalize(x, mean[i], scale[i], bias[i]); }
};

/// Makes Channels from the operands (statistics, weight, bias) that start at `first`.
class ChannelSource {
 public:
  ChannelSource(LoweringContext& context, size_t first, float eps)
      : lines(context.in[0].type),
        statistics_(context.in[first]),
        weight_(context.in[first + 1]),
        bias_(context.in[first + 2]),
        scratch_(context.scratch(4 * lines.width() * sizeof(float))),
        eps_(eps) {}

  Channels operator()() const {
    const float* mean = statistics_.as();
    const float* variance = mean + lines.channels();
    const float* weight = weight_.as();
    const float* bias = bias_.as();
    const auto fill = [this](int64_t slot, const auto& value_of) {
      return lines.fill(scratch_.as() + slot * lines.width(), value_of);
    };
    const float* inverse_deviation =
        fill(0, [&](int64_t c) { return kernels::inverse_deviation(variance[c], eps_); });
    return {fill(1, [&](int64_t c) { return mean[c]; }), inverse_deviation,
            fill(2, [&](int64_t c) { return weight[c] * inverse_deviation[c]; }),
            fill(3, [&](int64_t c) { return bias[c]; })};
  }

  Lines lines;

 private:
  Operand statistics_;
  Operand weight_;
  Operand bias_;
  Operand scratch_;
  float eps_;
};

template <class Activate, bool has_residual>
Kernel lower_normalize(float eps, LoweringContext& context) {
  return [in = context.in, out = context.out[0], source = ChannelSource(context, 1, eps)] {
    const Lines lines = source.lines;
    for_each_item(
        lines.count(), lines.width(),
        [lines, channels = source(), x = in[0].as(), residual = in.back().as(), y = out.as()](int64_t line) {
          for_each_lane(lines[line].count, [&, at = lines[line].first](int64_t i) {
            float value = channels.normalize(x[at + i], i);
            if (has_residual) value += residual[at + i];
            y[at + i] = Activate::forward(value);
          });
        });
  };
}

/// Writes the last two outputs. make_gradient(channels) gives a function of an element's index and its place
/// in the line, which returns the gradient at the batch norm's own output.
template <class MakeGradient>
Kernel lower_sums(float eps, LoweringContext& context, const MakeGradient& make_gradient) {
  const ChannelSource source(context, 2, eps);
  const Lines lines = source.lines;
  return [input = context.in[1], of_weight = context.out.end()[-2], of_bias = context.out.back(), source,
          lines, make_gradient, sum = RowSums(context, lines.count(), 2 * lines.width(), lines.width())] {
    const Channels channels = source();
    const double* sums = sum(
        [lines, channels, gradient_at = make_gradient(channels), x = input.as()](int64_t line, float* block) {
          for_each_lane(lines[line].count, [&, at = lines[line].first](int64_t i) {
            const float gradient = gradient_at(at + i, i);
            block[i] += gradient * (x[at + i] - channels.mean[i]);
            block[lines.width() + i] += gradient;
          });
        });
    for (int64_t c = 0; c < lines.channels(); ++c) {
      of_weight.as()[c] = static_cast<float>(lines.total(sums, c) * channels.inverse_deviation[c]);
      of_bias.as()[c] = static_cast<float>(lines.total(sums + lines.width(), c));
    }
  };
}

template <class Activate>
Kernel lower_parameter_sums(float eps, LoweringContext& context) {
  return lower_sums(eps, context, [in = context.in](const Channels& channels) {
    return [channels, dy = in[0].as(), x = in[1].as()](int64_t at, int64_t i) {
      return Activate::backward(dy[at], channels.normalize(x[at], i));
    };
  });
}

template <bool adds>
Kernel lower_residual_sums(float eps, LoweringContext& context) {
  return lower_sums(eps, context, [in = context.in, out = context.out[0]](const Channels& /*channels*/) {
    return [dy = in[0].as(), y = in[5].as(), more = in.back().as(), masked = out.as()](int64_t at,
                                                                                       int64_t /*i*/) {
      const float sum = adds ? dy[at] + more[at] : dy[at];
      return masked[at] = y[at] > 0 ? sum : 0;
    };
  });
}

template <class Activate>
Kernel lower_gradient(float eps, LoweringContext& context) {
  const ChannelSource source(context, 2, eps);
  const Lines lines = source.lines;
  return [in = context.in, out = context.out[0], source, lines,
          scratch = context.scratch(2 * lines.width() * sizeof(float))] {
    const Channels channels = source();
    const float* inverse_count = in[2].as() + 2 * lines.channels();
    const float* slope = lines.fill(scratch.as(), [&, weight_gradient = in[5].as()](int64_t c) {
      return weight_gradient[c] * channels.inverse_deviation[c] * inverse_count[c];
    });
    const float* offset = lines.fill(
        scratch.as() + lines.width(),
        [&, bias_gradient = in[6].as()](int64_t c) { return bias_gradient[c] * inverse_count[c]; });
    for_each_item(
        lines.count(), lines.width(),
        [lines, channels, slope, offset, dy = in[0].as(), x = in[1].as(), dx = out.as()](int64_t line) {
          for_each_lane(lines[line].count, [&, at = lines[line].first](int64_t i) {
            const float gradient = Activate::backward(dy[at + i], channels.normalize(x[at + i], i));
            dx[at + i] = kernels::normalize_gradient(gradient, x[at + i], channels.mean[i], channels.scale[i],
                                                     offset[i], slope[i]);
          });
        });
  };
}

}  // namespace

Kernel lower(const graph::BatchNorm& op, LoweringContext& context) {
  return with_activation(op.activation, [&]<class Activate>(Activate /*activate*/) {
    return graph::BatchNorm::has_residual(context.in.size())
               ? lower_normalize<Activate, true>(op.eps, context)
               : lower_normalize<Activate, false>(op.eps, context);
  });
}

Kernel lower(const graph::BatchNormParameterGrads& op, LoweringContext& context) {
  return with_activation(op.activation, [&]<class Activate>(Activate /*activate*/) {
    return lower_parameter_sums<Activate>(op.eps, context);
  });
}

Kernel lower(const graph::BatchNormResidualGrads& op, LoweringContext& context) {
  return graph::BatchNormResidualGrads::has_two_gradients(context.in.size())
             ? lower_residual_sums<true>(op.eps, context)
             : lower_residual_sums<false>(op.eps, context);
}

Kernel lower(const graph::BatchNormGrad& op, LoweringContext& context) {
  return with_activation(op.activation, [&]<class Activate>(Activate /*activate*/) {
    return lower_gradient<Activate>(op.eps, context);
  });
}

}  // namespace trainer::cpu
