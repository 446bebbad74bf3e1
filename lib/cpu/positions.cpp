#include <algorithm>

#include "cpu/lowering.hpp"
#include "cpu/parallel.hpp"

namespace trainer::cpu {

Kernel lower(const graph::Rotary& op, LoweringContext& context) {
  return [op, in = context.in, out = context.out[0]] {
    const int64_t half = in[1].type.columns();
    for_each_item(out.type.rows(), 2 * half,
                  [op, half, heads = out.type.shape[2], all_x = in[0].as(), all_cos = in[1].as(),
                   all_sin = in[2].as(), all_y = out.as()](int64_t row) {
                    const float* x = all_x + row * 2 * half;
                    const float* cos = all_cos + row / heads * half;
                    const float* sin = all_sin + row / heads * half;
                    for_each_lane(half, [&, y = all_y + row * 2 * half](int64_t i) {
                      const float first = x[i];
                      const float second = x[half + i];
                      y[i] = first * cos[i] - second * sin[i] * op.direction;
                      y[half + i] = second * cos[i] + first * sin[i] * op.direction;
                    });
                  });
  };
}

Kernel lower(const graph::AppendToCache& /*op*/, LoweringContext& context) {
  return [cache = context.in[0], values = context.in[1], position = context.in[2]] {
    const int64_t capacity = cache.type.shape[1];
    const int64_t length = values.type.shape[1];
    const int64_t offset = std::clamp<int64_t>(*position.as<int64_t>(), 0, capacity);
    const size_t bytes = cache.type.strides()[1] * size_of(cache.type.dtype);
    for (int64_t sample = 0; sample < cache.type.shape[0]; ++sample) {
      std::copy_n(values.as<std::byte>() + sample * length * bytes,
                  std::min(length, capacity - offset) * bytes,
                  cache.as<std::byte>() + (sample * capacity + offset) * bytes);
    }
  };
}

}  // namespace trainer::cpu
