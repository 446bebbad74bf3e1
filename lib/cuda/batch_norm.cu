#include "cuda/lowering.hpp"
#include "cuda/strips.cuh"

namespace trainer::cuda {
namespace {

/// A batch norm's per-channel values, for the channels of one strip.
template <class P>
struct Channels {
  using Values = Lanes<P::width>;

  Values mean;
  Values scale;
  Values bias;
  graph::Activation activation;

  __device__ Values normalize(const Values& x) const {
    return each_lane([](auto... operands) { return kernels::normalize(operands...); }, x, mean, scale, bias);
  }

  __device__ Values activate(const Values& y) const {
    return with_activation(activation, [&](auto activate) {
      return each_lane([&](float value) { return activate.forward(value); }, y);
    });
  }

  __device__ Values through_activation(const Values& dy, const Values& x) const {
    return with_activation(activation, [&](auto activate) {
      return each_lane([&](float gradient, float y) { return activate.backward(gradient, y); }, dy,
                       normalize(x));
    });
  }
};

/// Reads the operands (statistics, weight, bias) that start at `first`.
template <class P>
class ChannelSource {
 public:
  ChannelSource(const LoweringContext& context, size_t first, float eps, graph::Activation activation)
      : statistics_(context.in[first]),
        weight_(context.in[first + 1]),
        bias_(context.in[first + 2]),
        eps_(eps),
        activation_(activation) {}

  __device__ Channels<P> operator()(const Strip& strip) const {
    return {statistics_[strip.column],
            each_lane(std::multiplies<>(), weight_[strip.column], inverse_deviations(strip)),
            bias_[strip.column], activation_};
  }

  __device__ Lanes<P::width> inverse_deviations(const Strip& strip) const {
    return each_lane([this](float variance) { return kernels::inverse_deviation(variance, eps_); },
                     statistics_[strip.columns + strip.column]);
  }

  __device__ Lanes<P::width> inverse_counts(const Strip& strip) const {
    return statistics_[2 * strip.columns + strip.column];
  }

 private:
  Packs<Floats<P>> statistics_;
  Packs<Floats<P>> weight_;
  Packs<Floats<P>> bias_;
  float eps_;
  graph::Activation activation_;
};

template <class P>
void normalize(P /*pack*/, const graph::BatchNorm& op, LoweringContext& context) {
  using Values = Lanes<P::width>;
  const ChannelSource<P> source(context, 1, op.eps, op.activation);
  const Packs<P> x(context.in[0]);
  const Packs<P> y(context.out[0]);
  if (!graph::BatchNorm::has_residual(context.in.size())) {
    return for_each_strip<P>(context, context.in[0], [=] __device__(const Strip& strip) {
      const Channels<P> channels = source(strip);
      strip.walk(
          [&](unsigned i, const Values& input) { y.store(i, channels.activate(channels.normalize(input))); },
          x);
    });
  }
  const Packs<P> residual(context.in[4]);
  for_each_strip<P>(context, context.in[0], [=] __device__(const Strip& strip) {
    const Channels<P> channels = source(strip);
    strip.walk(
        [&](unsigned i, const Values& input, const Values& skipped) {
          y.store(i, channels.activate(each_lane(std::plus<>(), channels.normalize(input), skipped)));
        },
        x, residual);
  });
}

/// Turns the sums into the last two outputs, which are the gradients of weight and bias.
class StoreParameterGradients {
 public:
  StoreParameterGradients(const LoweringContext& context, float eps)
      : variances_(context.in[2].as() + context.in[0].columns()),
        of_weight_(context.out.end()[-2].as()),
        of_bias_(context.out.back().as()),
        eps_(eps) {}

  __device__ void operator()(unsigned c, const std::array<double, 2>& totals) const {
    of_weight_[c] = static_cast<float>(totals[0] * kernels::inverse_deviation(variances_[c], eps_));
    of_bias_[c] = static_cast<float>(totals[1]);
  }

 private:
  const float* variances_;
  float* of_weight_;
  float* of_bias_;
  float eps_;
};

template <class P>
__device__ void add_terms(Sums<2, P>& sums, const Lanes<P::width>& gradient, const Lanes<P::width>& x,
                          const Lanes<P::width>& mean) {
  for (unsigned k = 0; k < P::width; ++k) {
    sums[0][k] += gradient[k] * (x[k] - mean[k]);
    sums[1][k] += gradient[k];
  }
}

template <class P>
void parameter_gradients(P /*pack*/, graph::BatchNormParameterGrads op, LoweringContext& context) {
  using Values = Lanes<P::width>;
  const ChannelSource<P> source(context, 2, op.eps, op.activation);
  const Packs<P> dy(context.in[0]);
  const Packs<P> x(context.in[1]);
  sum_strips<2, P>(
      context, context.in[0],
      [=] __device__(const Strip& strip, Sums<2, P>& sums) {
        const Channels<P> channels = source(strip);
        strip.walk(
            [&](unsigned /*index*/, const Values& incoming, const Values& input) {
              add_terms<P>(sums, channels.through_activation(incoming, input), input, channels.mean);
            },
            dy, x);
      },
      StoreParameterGradients(context, op.eps));
}

template <class P, bool adds>
struct ResidualGradient {
  using Values = Lanes<P::width>;

  Packs<P> dy, x, y, more, masked;
  Packs<Floats<P>> means;

  __device__ void operator()(const Strip& strip, Sums<2, P>& sums) const {
    const Values mean = means[strip.column];
    const auto use = [&](unsigned i, const Values& input, const Values& result, const auto&... terms) {
      const Values gradient = each_lane(
          [](float output, auto... term) {
            return output > 0 ? static_cast<float>(static_cast<typename P::Element>((... + term))) : 0;
          },
          result, terms...);
      masked.store(i, gradient);
      add_terms<P>(sums, gradient, input, mean);
    };
    if constexpr (adds) {
      strip.walk(use, x, y, dy, more);
    } else {
      strip.walk(use, x, y, dy);
    }
  }
};

template <bool adds, class P>
void residual_gradients(P /*pack*/, float eps, LoweringContext& context) {
  const std::vector<Operand>& in = context.in;
  sum_strips<2, P>(
      context, in[0],
      ResidualGradient<P, adds>{Packs<P>(in[0]), Packs<P>(in[1]), Packs<P>(in[5]), Packs<P>(in.back()),
                                Packs<P>(context.out[0]), Packs<Floats<P>>(in[2])},
      StoreParameterGradients(context, eps));
}

template <class P>
void input_gradient(P /*pack*/, const graph::BatchNormGrad& op, LoweringContext& context) {
  using Values = Lanes<P::width>;
  const ChannelSource<P> source(context, 2, op.eps, op.activation);
  const Packs<P> dy(context.in[0]);
  const Packs<P> x(context.in[1]);
  const Packs<Floats<P>> weight_gradient(context.in[5]);
  const Packs<Floats<P>> bias_gradient(context.in[6]);
  const Packs<P> dx(context.out[0]);
  for_each_strip<P>(context, context.in[0], [=] __device__(const Strip& strip) {
    const Channels<P> channels = source(strip);
    const auto product = [](auto... factors) { return (... * factors); };
    const Values slope = each_lane(product, weight_gradient[strip.column], source.inverse_deviations(strip),
                                   source.inverse_counts(strip));
    const Values offset = each_lane(product, bias_gradient[strip.column], source.inverse_counts(strip));
    strip.walk(
        [&](unsigned i, const Values& incoming, const Values& input) {
          Values gradient = channels.through_activation(incoming, input);
          for (unsigned k = 0; k < P::width; ++k)
            gradient[k] = kernels::normalize_gradient(gradient[k], input[k], channels.mean[k],
                                                      channels.scale[k], offset[k], slope[k]);
          dx.store(i, gradient);
        },
        dy, x);
  });
}

}  // namespace

void lower(const graph::BatchNorm& op, LoweringContext& context) {
  with_row_pack(context.in[0], [&](auto pack) { normalize(pack, op, context); });
}

void lower(const graph::BatchNormParameterGrads& op, LoweringContext& context) {
  with_row_pack(context.in[0], [&](auto pack) { parameter_gradients(pack, op, context); });
}

void lower(const graph::BatchNormResidualGrads& op, LoweringContext& context) {
  with_row_pack(context.in[0], [&](auto pack) {
    graph::BatchNormResidualGrads::has_two_gradients(context.in.size())
        ? residual_gradients<true>(pack, op.eps, context)
        : residual_gradients<false>(pack, op.eps, context);
  });
}

void lower(const graph::BatchNormGrad& op, LoweringContext& context) {
  with_row_pack(context.in[0], [&](auto pack) { input_gradient(pack, op, context); });
}

}  // namespace trainer::cuda
