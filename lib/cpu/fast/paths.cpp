#include "cpu/fast/paths.hpp"

#include "cpu/fast/tiling.hpp"
#include "cpu/fast/winograd.hpp"
#include "cpu/simd/kernels.hpp"

namespace trainer::cpu {
namespace {

bool winograd_pays(const Geometry& conv) {
  const graph::Window& window = conv.window;
  if (conv.groups > 1 || window.size != graph::Extent{3, 3} || window.stride != graph::Extent{1, 1})
    return false;
  // What the transforms cost, counted in multiplications.
  constexpr double per_tile_and_channel = 500;
  constexpr double per_filter = 400;
  const auto tiles = static_cast<double>(Tiling(conv.y, window.dilation).count());
  const auto filters = static_cast<double>(conv.x.channels * conv.y.channels);
  const auto channels = static_cast<double>(conv.x.channels + conv.y.channels);
  return tiles * (spectrum_size * filters + per_tile_and_channel * channels) + per_filter * filters <
         static_cast<double>(conv.live_taps()) * filters;
}

}  // namespace

const ConvPath winograd_path{winograd_forward, winograd_input_gradient, winograd_filter_gradient};

bool allows_fast_paths(const Site& site) {
  return site.optimize && site.in[0].type.dtype == DType::f32 && simd::kernels() != nullptr;
}

const ConvPath& choose_path(const Geometry& conv) {
  if (conv.is_depthwise()) return depthwise_path;
  return winograd_pays(conv) ? winograd_path : live_taps_path;
}

}  // namespace trainer::cpu
