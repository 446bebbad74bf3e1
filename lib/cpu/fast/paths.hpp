#pragma once

#include "cpu/fast/geometry.hpp"
#include "cpu/lowering_context.hpp"

/// Faster ways to convolve, multiply and pool in fp32. Each takes the operands of its op.
namespace trainer::cpu {

/// One way to run a convolution's three passes.
struct ConvPath {
  Kernel (*forward)(const Geometry& conv, LoweringContext& context);
  Kernel (*input_gradient)(const Geometry& conv, LoweringContext& context);
  Kernel (*filter_gradient)(const Geometry& conv, LoweringContext& context);
};

using Pass = decltype(&ConvPath::forward);

/// Matrix products that skip the taps that fall on padding.
extern const ConvPath implicit_gemm_path;
/// The same for a filter per channel, with the channels side by side in a vector.
extern const ConvPath depthwise_path;
/// For 3x3 and 5x5 filters at stride 1, of whose multiplications it needs 25% and 36%.
extern const ConvPath winograd_path;
/// The implicit GEMM with an image in each lane, for when there are too few channels to fill the vectors.
extern const ConvPath batch_vectorised_path;

Kernel multiply_matrices(const graph::MatMul& op, LoweringContext& context);
/// For a result of one row, as in generation. It reads the matrix once, and packs nothing.
Kernel multiply_vector(const graph::MatMul& op, LoweringContext& context);

/// The gradient writes each pixel once: where windows overlap, it gathers from those that cover the pixel.
Kernel max_pool_by_region(const graph::MaxPool& op, LoweringContext& context);
Kernel max_pool_by_region(const graph::MaxPoolGrad& op, LoweringContext& context);

bool allows_fast_paths(const LoweringContext& context);
const ConvPath& choose_path(const Geometry& conv, Pass pass, int threads);

}  // namespace trainer::cpu
