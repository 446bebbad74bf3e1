#include "exported/spatial.hpp"
#include "nn/functional.hpp"

namespace trainer::exported {
namespace {

using graph::Extent;

graph::Window pool_window(const Call& call, const Plane& plane) {
  const graph::Window window{
      extent_of(call, "kernel_size", plane, 1),
      extent_of(call, call.integers("stride").empty() ? "kernel_size" : "stride", plane, 1),
      extent_of(call, "padding", plane, 0)};
  require(extent_of(call, "dilation", plane, 1) == Extent{1, 1}, "dilation is not supported");
  require(2 * window.padding[0] <= window.size[0] && 2 * window.padding[1] <= window.size[1],
          "its padding is too large");
  return window;
}

/// With `ceil_mode`, how far the last window reaches past the padding on each axis.
Extent overhang(const Call& call, Value x, const graph::Window& window) {
  Extent extra{};
  for (size_t axis = 0; axis < 2 && call.flag("ceil_mode"); ++axis) {
    const int64_t size = x.shape()[axis + 2];
    const int64_t room = size + 2 * window.padding[axis] - window.size[axis];
    const int64_t last_start = round_up(room, window.stride[axis]);
    // PyTorch drops a window that would start in the padding.
    if (last_start < size + window.padding[axis]) extra[axis] = last_start - room;
  }
  return extra;
}

Value padded(Value x, Extent before, Extent after, double value) {
  return pad(pad(x, 2, before[0], after[0], value), 3, before[1], after[1], value);
}

Value max_pool(const Call& call, Value x, const Plane& plane) {
  const graph::Window window = pool_window(call, plane);
  return emit(graph::MaxPool{window}, {padded(x, {}, overhang(call, x, window), minus_infinity)});
}

Value avg_pool(const Call& call, Value x, const Plane& plane) {
  require(!call.has("divisor_override"), "divisor_override is not supported");
  graph::Window window = pool_window(call, plane);
  const Extent extra = overhang(call, x, window);
  const Value means = emit(graph::AvgPool{window}, {padded(x, {}, extra, 0)});
  const bool counts_padding = call.flag("count_include_pad", true);
  if (extra == Extent{} && (counts_padding || window.padding == Extent{})) return means;
  // Our pool divides by the whole window. The same pool of ones gives the part of it that should count.
  const Extent padding = std::exchange(window.padding, {});
  const Value ones = full(call.graph(), {1, 1, x.shape()[2], x.shape()[3]}, 1, DType::f32);
  const Value counted = padded(padded(ones, padding, padding, counts_padding ? 1 : 0), {}, extra, 0);
  return cast(means / emit(graph::AvgPool{window}, {counted}), x.type().dtype);
}

Value adaptive_avg_pool(const Call& call, Value x, const Plane& plane) {
  return nn::average_to(x, extent_of(call, "output_size", plane, 1));
}

/// The width comes first, so that of equal maxima the first in row-major order gets the gradient.
Value adaptive_max_pool(const Call& call, Value x, const Plane& plane) {
  for (const size_t axis : {1, 0}) {
    const int64_t from = x.shape()[axis + 2];
    const int64_t to = extent_of(call, "output_size", plane, 1)[axis];
    require(from > 0 && to <= 1024, "it is supported for results of up to 1024 positions on an axis");
    // Windows of one size need one pool. Uneven ones need a pool each.
    const int64_t pools = from % to == 0 ? 1 : to;
    Values parts;
    for (int64_t i = 0; i < pools; ++i) {
      const int64_t start = i * from / pools;
      const int64_t length = ceil_div((i + 1) * from, pools) - start;
      graph::Window window{.size = {1, 1}};
      window.size[axis] = window.stride[axis] = length / (to / pools);
      parts.push_back(emit(graph::MaxPool{window}, {narrow(x, axis + 2, start, length)}));
    }
    x = concat(parts, axis + 2);
  }
  return x;
}

template <graph::Upsample::Mode mode>
Value interpolate(const Call& call, Value x, const Plane& plane) {
  graph::Upsample op{.mode = mode, .align_corners = call.flag("align_corners")};
  if (call.has("output_size")) {
    op.size = extent_of(call, "output_size", plane, 1);
    return emit(op, {x});
  }
  const std::vector<double> factors = call.reals("scale_factors");
  require(factors.size() == plane.dimensions, "it needs a size or a factor for each axis");
  op.factor = {plane.height ? factors[*plane.height] : 1, factors[plane.width]};
  for (size_t axis = 0; axis < 2; ++axis) {
    require(op.factor[axis] > 0 && op.factor[axis] <= 1024, "its factor is {}", op.factor[axis]);
    op.size[axis] = static_cast<int64_t>(static_cast<double>(x.shape()[axis + 2]) * op.factor[axis]);
  }
  return emit(op, {x});
}

}  // namespace

OperatorRows pooling_operators() {
  using Mode = graph::Upsample::Mode;
  return {
      {"max_pool1d", spatial(1, max_pool)},
      {"max_pool2d", spatial(2, max_pool)},
      {"max_pool3d", spatial(3, max_pool)},
      {"avg_pool1d", spatial(1, avg_pool)},
      {"avg_pool2d", spatial(2, avg_pool)},
      {"avg_pool3d", spatial(3, avg_pool)},
      {"adaptive_avg_pool1d", spatial(1, adaptive_avg_pool)},
      {"adaptive_avg_pool2d", spatial(2, adaptive_avg_pool)},
      {"adaptive_avg_pool3d", spatial(3, adaptive_avg_pool)},
      {"adaptive_max_pool1d", spatial(1, adaptive_max_pool)},
      {"adaptive_max_pool2d", spatial(2, adaptive_max_pool)},
      {"adaptive_max_pool3d", spatial(3, adaptive_max_pool)},
      {"upsample_nearest1d.vec", spatial(1, interpolate<Mode::nearest>)},
      {"upsample_nearest2d.vec", spatial(2, interpolate<Mode::nearest>)},
      {"upsample_nearest3d.vec", spatial(3, interpolate<Mode::nearest>)},
      {"upsample_linear1d.vec", spatial(1, interpolate<Mode::bilinear>)},
      {"upsample_bilinear2d.vec", spatial(2, interpolate<Mode::bilinear>)},
      {"upsample_trilinear3d.vec", spatial(3, interpolate<Mode::bilinear>)},
  };
}

}  // namespace trainer::exported
