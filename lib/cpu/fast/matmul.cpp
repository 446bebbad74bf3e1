#include "cpu/fast/paths.hpp"
#include "cpu/fast/products.hpp"

namespace trainer::cpu {
namespace {

Matrix matrix_of(const Operand& operand, bool transposed) {
  const Matrix stored{0, {operand.type.rows(), operand.type.channels()}, {operand.type.channels(), 1}};
  return transposed ? stored.transposed() : stored;
}

}  // namespace

Kernel multiply_matrices(const graph::MatMul& op, Site& site) {
  const Product product{matrix_of(site.in[0], op.transpose_a), matrix_of(site.in[1], op.transpose_b),
                        matrix_of(site.out[0], false)};
  return split_by_result({{product}, site.in[0], site.in[1], site.out[0], site.optional_input(2)}, site);
}

}  // namespace trainer::cpu
