#include "cpu/fast/partial_sums.hpp"
#include "cpu/fast/paths.hpp"
#include "cpu/fast/regions.hpp"
#include "cpu/lowering.hpp"
#include "cpu/simd/kernels.hpp"
#include "cpu/tasks.hpp"

namespace trainer::cpu {
namespace {

/// The offsets of a region's part of a slab, for a slab that starts at the first image.
struct SlabRegion : PixelOffsets {
  int64_t pixels_per_image;
  int64_t filter_origin;
  std::vector<int64_t> filter_rows;  ///< In filters that are transposed to taps x channels.
};

/// There is little to compute for each byte, so the batch is cut into slabs that stay in the L2 cache while
/// all their regions are visited. A slab is a few small images, or some rows of a large one.
class Slabs {
 public:
  Slabs(const Geometry& conv, RunsOf runs_of, Images source, Images result)
      : source_(source), result_(result) {
    constexpr int64_t slab_floats = 64 << 10;
    const int64_t image_floats = source.image_stride() + result.image_stride();
    images_ = std::clamp<int64_t>(slab_floats / image_floats, 1, ceil_div(source.count, thread_count()));
    source.count = result.count = images_;
    const std::vector<Region> all = regions(conv, runs_of);
    const int64_t bands = std::max(ceil_div(image_floats, slab_floats), thread_count() / source_.count);
    for_each_block({0, result.size[0]}, ceil_div(result.size[0], bands), [&](Range rows) {
      std::vector<SlabRegion>& band = bands_.emplace_back();
      for (Region region : all) {
        region.down = region.down.within(rows);
        if (region.down.count == 0) continue;
        const Matrix from = region.patches(source, 0, 1);
        const Matrix to = region.pixels(result, 0, 1);
        const Matrix filters = region.filters(0, conv.window.size[1], conv.groups, {}, {conv.groups, 1});
        band.push_back(
            {{from, to, {0, to.rows.size()}}, to.rows.size() / images_, filters.origin, filters.rows.list()});
      }
    });
  }

  int64_t count() const { return ceil_div(source_.count, images_) * std::ssize(bands_); }
  int threads() const { return part_count(count(), source_.count * result_.image_stride() / count() + 1); }

  /// Calls visit(region, pixels, source offset, result offset) on the regions of these slabs.
  template <class Visit>
  void for_each_region(Range slabs, const Visit& visit) const {
    for (int64_t slab = slabs.first; slab < slabs.end(); ++slab) {
      const int64_t image = slab / std::ssize(bands_) * images_;
      for (const SlabRegion& region : bands_[slab % bands_.size()]) {
        visit(region, region.pixels_per_image * std::min(images_, source_.count - image),
              image * source_.image_stride() + region.source_origin,
              image * result_.image_stride() + region.result_origin);
      }
    }
  }

 private:
  Images source_;
  Images result_;
  int64_t images_;
  std::vector<std::vector<SlabRegion>> bands_;
};

Kernel apply_filters(const Geometry& conv, const Slabs& slabs, LoweringContext& context) {
  const Operand filters = context.scratch(context.in[1].type);
  const Kernel multiply = [slabs, filters, channels = conv.groups, source = context.in[0],
                           result = context.out[0], bias = context.optional_input(2),
                           tasks = in_blocks(slabs.count(), 1, 1, slabs.threads())] {
    const simd::Kernels& kernels = simd::kernels_for(channels);
    tasks.run([&](int /*thread*/, Range range) {
      slabs.for_each_region(range, [&](const SlabRegion& region, int64_t pixels, int64_t from, int64_t to) {
        kernels.multiply_by_column(
            {pixels, std::ssize(region.taps), channels},
            {source.as() + from, region.windows.data(), region.taps.data()},
            filters.as() + region.filter_origin, region.filter_rows.data(),
            {result.as() + to, region.results.data(), false, bias ? bias->as() : nullptr});
      });
    });
  };
  return then(transpose_matrices(context.in[1], {1, conv.groups, conv.taps()}, filters), multiply);
}

Kernel depthwise_forward(const Geometry& conv, LoweringContext& context) {
  return apply_filters(conv, {conv, &Geometry::output_runs, conv.x, conv.y}, context);
}

Kernel depthwise_input_gradient(const Geometry& conv, LoweringContext& context) {
  return apply_filters(conv, {conv, &Geometry::input_runs, conv.y, conv.x}, context);
}

Kernel depthwise_filter_gradient(const Geometry& conv, LoweringContext& context) {
  // A block of pixels is read once for each tile of taps, so it must fit in the L1 cache.
  constexpr int64_t block_pixels = 48;
  const Slabs slabs(conv, &Geometry::output_runs, conv.x, conv.y);
  const PartialSums sums(context, context.scratch(context.out[0].type), slabs.threads());
  const Kernel multiply = [slabs, sums, channels = conv.groups, dy = context.in[0], x = context.in[1]] {
    const simd::Kernels& kernels = simd::kernels_for(channels);
    sums.add_up([&](int part, float* own) {
      slabs.for_each_region(nth_part(slabs.count(), part, sums.parts()),
                            [&](const SlabRegion& region, int64_t pixels, int64_t from, int64_t to) {
                              for_each_block({0, pixels}, block_pixels, [&](Range block) {
                                kernels.multiply_by_column(
                                    {std::ssize(region.taps), block.count, channels},
                                    {x.as() + from, region.taps.data(), &region.windows[block.first]},
                                    dy.as() + to, &region.results[block.first],
                                    {own + region.filter_origin, region.filter_rows.data(), true});
                              });
                            });
    });
  };
  return then(multiply, transpose_matrices(sums.result(), {1, conv.taps(), conv.groups}, context.out[0]));
}

}  // namespace

const ConvPath depthwise_path{depthwise_forward, depthwise_input_gradient, depthwise_filter_gradient};

}  // namespace trainer::cpu
