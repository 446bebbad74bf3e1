#include "cpu/fast/paths.hpp"
#include "cpu/fast/products.hpp"

namespace trainer::cpu {
namespace {

int64_t matrix_rows(const TensorType& type) { return type.shape[type.rank() - 2]; }

/// One matrix of a batch.
Matrix matrix_of(const Operand& operand, int64_t index, bool transposed) {
  const int64_t rows = matrix_rows(operand.type);
  const int64_t columns = operand.type.columns();
  const Matrix stored{index * rows * columns, {rows, columns}, {columns, 1}};
  return transposed ? stored.transposed() : stored;
}

}  // namespace

Kernel multiply_matrices(const graph::MatMul& op, LoweringContext& context) {
  const Operand& c = context.out[0];
  Products products{{}, context.in[0], context.in[1], c, context.optional_input(2)};
  for (int64_t index = 0; index < c.type.rows() / matrix_rows(c.type); ++index) {
    products.list.push_back({matrix_of(products.a, index, op.transpose_a),
                             matrix_of(products.b, index, op.transpose_b), matrix_of(c, index, false)});
  }
  const bool is_deep = op.transpose_a && !products.bias && prefers_split_by_depth(c, products.a, products.b);
  return (is_deep ? split_by_depth : split_by_result)(std::move(products), context);
}

}  // namespace trainer::cpu
