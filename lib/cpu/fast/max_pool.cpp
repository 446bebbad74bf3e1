#include "cpu/fast/paths.hpp"
#include "cpu/fast/regions.hpp"
#include "cpu/parallel.hpp"
#include "cpu/simd/kernels.hpp"

namespace trainer::cpu {
namespace {

/// The offsets for a block of a region's pixels, in the first image of the batch.
struct Patch : PixelOffsets {
  std::vector<int32_t> tap_numbers;
};

std::vector<Patch> cut_into_patches(const Geometry& pool, RunsOf runs_of, Images source, Images result) {
  constexpr int64_t most_pixels = 256;
  source.count = result.count = 1;
  std::vector<Patch> patches;
  for (const Region& region : regions(pool, runs_of)) {
    const Matrix from = region.patches(source, 0, 1);
    const Matrix to = region.pixels(result, 0, 1);
    const Matrix taps = region.filters(0, pool.window.size[1], 1, {}, {1, 1});
    std::vector<int32_t> numbers;
    for (const int64_t offset : taps.rows.list())
      numbers.push_back(static_cast<int32_t>(taps.origin + offset));
    for_each_block({0, to.rows.size()}, most_pixels, [&](Range pixels) {
      patches.push_back({{from, to, pixels}, numbers});
    });
  }
  return patches;
}

/// Calls pool(pooling, source offset, result offset) for each patch of each image.
template <class Pool>
Kernel for_each_patch(const Geometry& geometry, RunsOf runs_of, const Operand& in, const Operand& out,
                      const Pool& pool) {
  const Images source(in.type);
  const Images result(out.type);
  return [=, patches = cut_into_patches(geometry, runs_of, source, result)] {
    const int64_t count = source.count * std::ssize(patches);
    const int parts = part_count(count, geometry.x.image_stride() / std::ssize(patches) + 1);
    on_each_thread(parts, [&](int part) {
      const Range assigned = nth_part(count, part, parts);
      for (int64_t item = assigned.first; item < assigned.end(); ++item) {
        const Patch& patch = patches[item % patches.size()];
        const int64_t image = item / std::ssize(patches);
        const int64_t from = image * source.image_stride() + patch.source_origin;
        const int64_t to = image * result.image_stride() + patch.result_origin;
        pool({{std::ssize(patch.results), std::ssize(patch.taps), source.channels},
              {in.as() + from, patch.windows.data(), patch.taps.data()},
              patch.tap_numbers.data(),
              {out.as() + to, patch.results.data()}},
             from, to);
      }
    });
  };
}

bool covers_each_pixel_once(const Geometry& pool) {
  const graph::Window& window = pool.window;
  const auto reaches_end = [&](size_t axis) {
    return pool.y.size[axis] * window.stride[axis] - window.padding[axis] >= pool.x.size[axis];
  };
  return window.size == window.stride && window.dilation == graph::Extent{1, 1} && reaches_end(0) &&
         reaches_end(1);
}

}  // namespace

Kernel max_pool_by_region(const graph::MaxPool& op, LoweringContext& context) {
  return for_each_patch({{op.window}, context.in[0].type, context.out[0].type}, &Geometry::output_runs,
                        context.in[0], context.out[0],
                        [taps = context.out[1]](const simd::Pooling& pooling, int64_t /*from*/, int64_t to) {
                          simd::kernels_for(pooling.sizes.columns).max_pool(pooling, taps.as<int32_t>() + to);
                        });
}

Kernel max_pool_by_region(const graph::MaxPoolGrad& op, LoweringContext& context) {
  const Operand& dy = context.in[0];
  const Operand& dx = context.out[0];
  const Geometry pool({op.window}, dx.type, dy.type);
  if (covers_each_pixel_once(pool)) {
    return for_each_patch(pool, &Geometry::output_runs, dx, dy,
                          [taps = context.in[1], dx](const simd::Pooling& pooling, int64_t from, int64_t to) {
                            simd::kernels_for(pooling.sizes.columns)
                                .max_unpool(pooling, taps.as<int32_t>() + to, dx.as() + from);
                          });
  }
  return for_each_patch(
      pool, &Geometry::input_runs, dy, dx,
      [taps = context.in[1]](const simd::Pooling& pooling, int64_t from, int64_t /*to*/) {
        simd::kernels_for(pooling.sizes.columns).max_pool_gradient(pooling, taps.as<int32_t>() + from);
      });
}

}  // namespace trainer::cpu
