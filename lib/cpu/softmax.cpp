#include "cpu/lowering.hpp"
#include "cpu/softmax_row.hpp"

namespace trainer::cpu {

Kernel lower(const graph::Softmax& /*op*/, LoweringContext& context) {
  return [in = context.in[0], out = context.out[0]] {
    const int64_t width = in.type.columns();
    for_each_item(in.type.rows(), width, [width, all_x = in.as(), all_y = out.as()](int64_t row) {
      const float* x = all_x + row * width;
      float* y = all_y + row * width;
      const float inverse = 1 / exponentiate(x, width, largest_of(x, width), y);
      for_each_lane(width, [&](int64_t i) { y[i] *= inverse; });
    });
  };
}

Kernel lower(const graph::SoftmaxGrad& /*op*/, LoweringContext& context) {
  return [in = context.in, out = context.out[0]] {
    const int64_t width = out.type.columns();
    for_each_item(out.type.rows(), width,
                  [width, all_dy = in[0].as(), all_y = in[1].as(), all_dx = out.as()](int64_t row) {
                    const float* dy = all_dy + row * width;
                    const float* y = all_y + row * width;
                    const float mean = sum_of_floats(width, [&](int64_t i) { return dy[i] * y[i]; });
                    for_each_lane(
                        width, [&, dx = all_dx + row * width](int64_t i) { dx[i] = y[i] * (dy[i] - mean); });
                  });
  };
}

}  // namespace trainer::cpu
