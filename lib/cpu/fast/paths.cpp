#include "cpu/fast/paths.hpp"

#include <algorithm>

#include "cpu/fast/bands.hpp"
#include "cpu/fast/tiling.hpp"
#include "cpu/fast/winograd.hpp"
#include "cpu/simd/kernels.hpp"

namespace trainer::cpu {
namespace {

bool winograd_pays(const Geometry& conv) {
  const graph::Window& window = conv.window;
  const bool is_3x3 = window.size == graph::Extent{3, 3};
  if (conv.groups > 1 || (!is_3x3 && window.size != graph::Extent{5, 5}) ||
      window.stride != graph::Extent{1, 1})
    return false;
  // What the transforms cost, counted in multiplications.
  constexpr double per_tile_and_channel = 500;
  const double per_filter = is_3x3 ? 400 : 800;
  const auto tiles = static_cast<double>(Tiling(conv.y, window).count());
  const auto filters = static_cast<double>(conv.x.channels * conv.y.channels);
  const auto channels = static_cast<double>(conv.x.channels + conv.y.channels);
  return tiles * (spectrum_size * filters + per_tile_and_channel * channels) + per_filter * filters <
         static_cast<double>(conv.unpadded_taps()) * filters;
}

/// Estimates the cost of one pass, in multiplications, from what it reads and writes.
struct Work {
  const Geometry& conv;
  const Images& source;
  const Images& result;  ///< For the filter gradient this is dy, which is read rather than written.
  bool makes_filters;

  double depth_per_image() const {
    return static_cast<double>(conv.unpadded_taps() * source.channels) / static_cast<double>(source.count);
  }

  double cost_by_channel() const {
    // A tile that is only one vector wide is limited by its loads, so it costs more than one vector.
    constexpr double least_vectors = 1.4;
    const int64_t lanes = simd::kernels_for(result.channels).lanes;
    const double vectors = std::max(least_vectors, static_cast<double>(ceil_div(result.channels, lanes)));
    return static_cast<double>(source.count * lanes) * vectors * depth_per_image();
  }

  double cost_by_image(int threads) const {
    constexpr double per_stacked_element = 5;
    // In the filter gradient both factors are vectors, and each weight's lanes must be summed at the end.
    const double per_product = makes_filters ? 1.25 : 1;
    const double per_weight = makes_filters ? 400 : 0;
    const int64_t bands = ceil_div(result.size[0], band_rows(conv, source, result));
    const int64_t elements =
        source.image_stride() + result.image_stride() + (bands - 1) * band_overlap(conv, source);
    const double per_image = per_product * depth_per_image() * static_cast<double>(result.channels) +
                             per_stacked_element * static_cast<double>(elements);
    // An unused lane costs as much as an image. Threads that get no row of their own count as wasted work
    // too.
    const int64_t lanes = simd::kernels()->lanes;
    const int64_t stacks = std::max(ceil_div(source.count, lanes), threads / result.size[0]);
    return static_cast<double>(stacks * lanes) * per_image +
           per_weight * static_cast<double>(conv.taps() * source.channels * result.channels);
  }
};

bool batch_vectorising_pays(const Geometry& conv, Pass pass, int threads) {
  const Work work = pass == &ConvPath::input_gradient
                        ? Work{conv, conv.y, conv.x, false}
                        : Work{conv, conv.x, conv.y, pass == &ConvPath::filter_gradient};
  // The filter gradient can vectorise over either the input or the output channels.
  constexpr int64_t enough_channels = 32;
  if (std::max(work.result.channels, work.makes_filters ? work.source.channels : 0) >= enough_channels)
    return false;
  // The bands' lists of offsets grow with the square of the number of taps.
  constexpr int64_t most_taps = 49;
  return conv.groups == 1 && conv.taps() <= most_taps && band_rows(conv, work.source, work.result) > 0 &&
         work.cost_by_image(threads) < work.cost_by_channel();
}

}  // namespace

const ConvPath winograd_path{winograd_forward, winograd_input_gradient, winograd_filter_gradient};

bool allows_fast_paths(const LoweringContext& context) {
  return context.optimize && context.in[0].type.dtype == DType::f32 && simd::kernels() != nullptr;
}

const ConvPath& choose_path(const Geometry& conv, Pass pass, int threads) {
  if (conv.is_depthwise()) return depthwise_path;
  if (winograd_pays(conv)) return winograd_path;
  return batch_vectorising_pays(conv, pass, threads) ? batch_vectorised_path : implicit_gemm_path;
}

}  // namespace trainer::cpu
