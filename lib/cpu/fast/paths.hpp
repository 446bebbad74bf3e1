#pragma once

#include "cpu/fast/geometry.hpp"
#include "cpu/site.hpp"

/// Faster ways to convolve, multiply and pool in fp32. Each takes the operands of its op.
namespace trainer::cpu {

/// One way to run a convolution's three passes.
struct ConvPath {
  Kernel (*forward)(const Geometry& conv, Site& site);
  Kernel (*input_gradient)(const Geometry& conv, Site& site);
  Kernel (*filter_gradient)(const Geometry& conv, Site& site);
};

using Pass = decltype(&ConvPath::forward);

/// Matrix products over the taps that meet more than padding.
extern const ConvPath live_taps_path;
/// The same for a filter per channel, with the channels side by side in a vector.
extern const ConvPath depthwise_path;
/// A quarter of the multiplications, for a 3x3 filter at stride 1.
extern const ConvPath winograd_path;
/// Live taps with an image in each lane, for when there are too few channels to fill the vectors.
extern const ConvPath stacked_path;

Kernel multiply_matrices(const graph::MatMul& op, Site& site);

/// The gradient gathers from the windows that cover a pixel, so it writes each pixel once.
Kernel max_pool_by_region(const graph::MaxPool& op, Site& site);
Kernel max_pool_by_region(const graph::MaxPoolGrad& op, Site& site);

bool allows_fast_paths(const Site& site);
const ConvPath& choose_path(const Geometry& conv, Pass pass, int threads);

}  // namespace trainer::cpu
