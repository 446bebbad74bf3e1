#include "kernels/elementwise.hpp"

#include "cpu/lowering.hpp"
#include "cpu/parallel.hpp"
#include "kernels/random.hpp"

namespace trainer::cpu {

Kernel lower(const graph::Clamp& /*op*/, LoweringContext& context) {
  return [x = context.in[0], bound = context.in[1], y = context.out[0]] {
    for_each_element(y.type.elements(), [from = x.as(), limit = *bound.as(), to = y.as()](int64_t i) {
      to[i] = kernels::clamp_finite(from[i], limit);
    });
  };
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
