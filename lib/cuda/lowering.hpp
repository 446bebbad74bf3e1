#pragma once

#include "cuda/lowering_context.hpp"

namespace trainer::cuda {

// There is no catch-all. The lowerings are hidden symbols, so a missing one fails when the module is linked,
// and not only when it is loaded. Operands come in the layouts that the op asks for, and are never empty.
#define TRAINER_DECLARE_LOWERING(Kind) \
  [[gnu::visibility("hidden")]] void lower(const graph::Kind& op, LoweringContext& context);
TRAINER_FOR_EACH_KERNEL_OP(TRAINER_DECLARE_LOWERING)
#undef TRAINER_DECLARE_LOWERING

void add_copy(const Operand& from, const Operand& to, LoweringContext& context);
void add_zero_fill(const Operand& tensor, LoweringContext& context);
/// Adds `count` floats, a multiple of 4, to others.
void enqueue_addition(float* from, float* to, size_t count, const Stream& stream);
/// Adds `bias` to every row of `y`.
void add_bias(const Operand& bias, const Operand& y, LoweringContext& context);

}  // namespace trainer::cuda
