#include "kernels/elementwise.hpp"

#include "cpu/lowering.hpp"
#include "cpu/onednn.hpp"
#include "cpu/parallel.hpp"
#include "kernels/random.hpp"

namespace trainer::cpu {
namespace {

using Kind = graph::Unary::Kind;

template <class Function>
Kernel map_elements(const LoweringContext& context, Function function) {
  return [function, x = context.in[0], y = context.out[0]] {
    for_each_element(y.type.elements(),
                     [function, from = x.as(), to = y.as()](int64_t i) { to[i] = function(from[i]); });
  };
}

/// oneDNN has the vectorised exp and erf that the smooth activations need. Its ReLU is not used, because it
/// turns NaN into zero. The ops listed here must save their input for the backward pass (see unary_ops.inc).
std::optional<dnnl::algorithm> smooth_algorithm(Kind kind) {
  switch (kind) {
    case Kind::gelu: return dnnl::algorithm::eltwise_gelu_erf;
    case Kind::silu: return dnnl::algorithm::eltwise_swish;
    case Kind::sigmoid: return dnnl::algorithm::eltwise_logistic;
    case Kind::tanh: return dnnl::algorithm::eltwise_tanh;
    default: return std::nullopt;
  }
}

constexpr float swish_sharpness = 1;

dnnl::eltwise_forward::primitive_desc describe_smooth(dnnl::algorithm algorithm, const MemoryDesc& layout) {
  const std::tuple head(dnnl::prop_kind::forward_training, algorithm);
  return describe<dnnl::eltwise_forward>(
      engine(), attributes(), std::tuple_cat(head, eltwise_forward_arguments(layout, swish_sharpness)));
}

}  // namespace

Kernel lower(const graph::Clamp& /*op*/, LoweringContext& context) {
  return [x = context.in[0], bound = context.in[1], y = context.out[0]] {
    for_each_element(y.type.elements(), [from = x.as(), limit = *bound.as(), to = y.as()](int64_t i) {
      to[i] = kernels::clamp_finite(from[i], limit);
    });
  };
}

Kernel lower(const graph::Unary& op, LoweringContext& context) {
  if (const auto algorithm = smooth_algorithm(op.kind)) {
    const MemoryDesc layout = flat_desc(context.in[0]);
    return kernel_of(describe_smooth(*algorithm, layout),
                     {{DNNL_ARG_SRC, layout, context.in[0]}, {DNNL_ARG_DST, layout, context.out[0]}},
                     context);
  }
  return kernels::with_constant<kernels::unary_rows>(op.kind, [&](auto kind) {
    return map_elements(context,
                        [kind, a = op.parameter](float x) { return kernels::unary_value(kind, a, x); });
  });
}

Kernel lower(const graph::UnaryGrad& op, LoweringContext& context) {
  const Operand dy = context.in[0];
  const Operand x = context.in[1];
  const Operand dx = context.out[0];
  if (const auto algorithm = smooth_algorithm(op.forward.kind)) {
    const MemoryDesc layout = flat_desc(x);
    const auto arguments =
        std::tuple_cat(std::tuple(*algorithm), eltwise_backward_arguments(layout, swish_sharpness));
    return kernel_of(
        describe<dnnl::eltwise_backward>(engine(), attributes(), arguments,
                                         describe_smooth(*algorithm, layout)),
        {{DNNL_ARG_DIFF_DST, layout, dy}, {DNNL_ARG_SRC, layout, x}, {DNNL_ARG_DIFF_SRC, layout, dx}},
        context);
  }
  return kernels::with_constant<kernels::unary_rows>(op.forward.kind, [&](auto kind) -> Kernel {
    return [kind, dy, x, dx, a = op.forward.parameter] {
      for_each_element(dx.type.elements(),
                       [kind, a, gradient = dy.as(), input = x.as(), to = dx.as()](int64_t i) {
                         to[i] = gradient[i] * kernels::unary_derivative(kind, a, input[i]);
                       });
    };
  });
}

Kernel lower(const graph::Dropout& op, LoweringContext& context) {
  return [op, x = context.in[0], position = context.in[1], y = context.out[0]] {
    constexpr int64_t run = 256;
    const int64_t size = y.type.elements() / y.type.shape[0];
    const int64_t runs = ceil_div(size, run);
    const float gain = op.gain();
    for_each_item(y.type.shape[0] * runs, 8 * run, [=, &position, from = x.as(), to = y.as()](int64_t item) {
      const int64_t sample = item / runs;
      const int64_t first = item % runs * run;
      const int64_t count = std::min(run, size - first);
      const kernels::RandomKey key = op.key(position.as<int64_t>(), sample);
      std::array<uint32_t, run> words{};
      for (int64_t at = 0; at < count; at += kernels::words_per_block) {
        const auto block =
            kernels::random_block(key, static_cast<uint32_t>((first + at) / kernels::words_per_block));
        std::copy(block.begin(), block.end(), &words[at]);
      }
      const int64_t offset = sample * size + first;
      for_each_lane(count, [&](int64_t i) {
        to[offset + i] = from[offset + i] * (kernels::to_uniform(words[i]) < op.p ? 0 : gain);
      });
    });
  };
}

Kernel lower(const graph::Uniform& op, LoweringContext& context) {
  return [op, position = context.in[0], y = context.out[0]] {
    for_each_item(op.samples, 8 * op.per_sample,
                  [op, at = position.as<int64_t>(), to = y.as()](int64_t sample) {
                    for (int64_t i = 0; i < op.per_sample; ++i)
                      to[sample * op.per_sample + i] = op.draw(at, sample, i);
                  });
  };
}

}  // namespace trainer::cpu
