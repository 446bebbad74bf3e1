#include "cpu/fast/paths.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/fast/bands.hpp"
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

bool stacking_pays(const Geometry& conv, Pass pass) {
  const bool makes_x = pass == &ConvPath::input_gradient;
  const Images& source = makes_x ? conv.y : conv.x;
  const Images& result = makes_x ? conv.x : conv.y;
  constexpr int64_t enough_channels = 32;
  if (conv.groups > 1 || result.channels >= enough_channels || band_rows(conv, source, result) < 1)
    return false;
  // Costs are counted in multiplications. A tile that is one vector wide waits for its loads.
  constexpr double per_lone_vector = 1.4;
  constexpr double per_stacked_element = 5;
  const auto channel_lanes = static_cast<double>(simd::kernels_for(result.channels).lanes);
  const auto channels = static_cast<double>(result.channels);
  const double live_columns = channel_lanes * std::max(per_lone_vector, std::ceil(channels / channel_lanes));
  // Both factors of a filter's gradient are vectors, and so are its sums.
  const double stacked_columns = channels * (pass == &ConvPath::filter_gradient ? 1.25 : 1);
  const auto images = static_cast<double>(conv.x.count);
  const double depth = static_cast<double>(conv.live_taps() * source.channels) / images;
  const auto elements = static_cast<double>(source.image_stride() + result.image_stride());
  return static_cast<double>(round_up(conv.x.count, simd::kernels()->lanes)) *
             (depth * stacked_columns + per_stacked_element * elements) <
         images * depth * live_columns;
}

}  // namespace

const ConvPath winograd_path{winograd_forward, winograd_input_gradient, winograd_filter_gradient};

bool allows_fast_paths(const Site& site) {
  return site.optimize && site.in[0].type.dtype == DType::f32 && simd::kernels() != nullptr;
}

const ConvPath& choose_path(const Geometry& conv, Pass pass) {
  if (conv.is_depthwise()) return depthwise_path;
  if (winograd_pays(conv)) return winograd_path;
  return stacking_pays(conv, pass) ? stacked_path : live_taps_path;
}

}  // namespace trainer::cpu
