#include "cpu/fast/paths.hpp"
#include "cpu/parallel.hpp"

namespace trainer::cpu {
namespace {

struct VectorProduct {
  const float* vector;
  const float* matrix;
  const float* bias;
  float* result;
  int64_t depth;
  int64_t columns;

  float start(int64_t column) const { return bias != nullptr ? bias[column] : 0; }

  /// For a transposed matrix, which has a row for each element of the result.
  void by_dot_products(int64_t begin, int64_t end) const {
    // A core fetches a few distant streams from memory faster than one.
    constexpr int64_t streams = 4;
    const int64_t length = ceil_div(end - begin, streams);
    for (int64_t first = begin; first < begin + length; ++first) {
      for (int64_t j = first; j < end; j += length)
        result[j] = start(j) + sum_of_floats(depth, [this, row = matrix + j * depth](int64_t k) {
                      return vector[k] * row[k];
                    });
    }
  }

  void by_adding_rows(int64_t begin, int64_t end) const {
    for (int64_t j = begin; j < end; ++j) result[j] = start(j);
    float* const sums = result + begin;
    const float* row = matrix + begin;
    int64_t k = 0;
    for (; k + 4 <= depth; k += 4, row += 4 * columns) {
      for_each_lane(end - begin, [sums, row, stride = columns, a = vector[k], b = vector[k + 1],
                                  c = vector[k + 2], d = vector[k + 3]](int64_t j) {
        sums[j] += (a * row[j] + b * row[stride + j]) + (c * row[2 * stride + j] + d * row[3 * stride + j]);
      });
    }
    for (; k < depth; ++k, row += columns)
      for_each_lane(end - begin, [sums, row, a = vector[k]](int64_t j) { sums[j] += a * row[j]; });
  }
};

}  // namespace

Kernel multiply_vector(const graph::MatMul& op, LoweringContext& context) {
  return [op, in = context.in, out = context.out[0]] {
    const VectorProduct product{
        in[0].as(),         in[1].as(), in.size() > 2 ? in[2].as() : nullptr, out.as(), in[0].type.elements(),
        out.type.elements()};
    for_each_part(product.columns, part_count(product.columns, product.depth),
                  [product, is_transposed = op.transpose_b](int /*part*/, int64_t begin, int64_t end) {
                    is_transposed ? product.by_dot_products(begin, end) : product.by_adding_rows(begin, end);
                  });
  };
}

}  // namespace trainer::cpu
