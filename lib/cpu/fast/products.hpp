#pragma once

#include <optional>
#include <vector>

#include "cpu/fast/matrix.hpp"
#include "cpu/lowering_context.hpp"

namespace trainer::cpu {

/// Matrix products between views of the tensors a and b, which together compute the tensor c.
struct Products {
  std::vector<Product> list;
  Operand a;
  Operand b;
  Operand c;
  std::optional<Operand> bias;
};

/// Divides the elements of c among the threads. Each element must belong to exactly one product.
Kernel split_by_result(Products products, LoweringContext& context);

/// Divides the depth (the inner dimension) among the threads, each of which accumulates its own copy of c.
/// The products may overlap, and c is their sum.
Kernel split_by_depth(Products products, LoweringContext& context);

/// Whether c is so small that a copy for each thread costs less than threads reading a or b twice.
bool prefers_split_by_depth(const Operand& c, const Operand& a, const Operand& b);

}  // namespace trainer::cpu
