#include <cmath>

#include "exported/axis_map.hpp"
#include "exported/operators.hpp"

namespace trainer::exported {
namespace {

/// Keys's cubic kernel.
double cubic(double distance, double a) {
  const double d = std::abs(distance);
  if (d < 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

/// Adds the taps of one result, whose centre lies at `position` among the sources. `step` is the sources per
/// result.
using AddTaps = void (*)(AxisMap& map, int64_t sources, int64_t target, double position, double step);

void bicubic_taps(AxisMap& map, int64_t sources, int64_t target, double position, double /*step*/) {
  const auto before = static_cast<int64_t>(std::floor(position));
  for (int64_t source = before - 1; source <= before + 2; ++source)
    map.add(std::clamp<int64_t>(source, 0, sources - 1), target,
            cubic(position - static_cast<double>(source), -0.75));
}

/// As in Pillow, the kernel widens when it shrinks an image, and is normalised where it leaves it.
void antialiased_bicubic_taps(AxisMap& map, int64_t sources, int64_t target, double position, double step) {
  const auto weight = [&](int64_t source) {
    return cubic((position - static_cast<double>(source)) / std::max(step, 1.0), -0.5);
  };
  double total = 0;
  for (int64_t source = 0; source < sources; ++source) total += weight(source);
  for (int64_t source = 0; source < sources; ++source) map.add(source, target, weight(source) / total);
}

Operator resize_by(AddTaps add_taps) {
  return [add_taps](const Call& call) {
    Value x = call.self();
    graph::require_image(x.type());
    const bool aligns = call.flag("align_corners");
    require(!aligns || add_taps == bicubic_taps, "align_corners is not supported");
    const std::vector<double> sizes = call.reals(call.has("output_size") ? "output_size" : "scale_factors");
    require(sizes.size() == 2 &&
                std::all_of(sizes.begin(), sizes.end(), [](double size) { return size > 0 && size < 1e6; }),
            "its size is not valid");
    for (size_t axis = 2; axis < 4; ++axis) {
      const auto from = static_cast<double>(x.shape()[axis]);
      const double exact = call.has("output_size") ? sizes[axis - 2] : from * sizes[axis - 2];
      const double to = std::floor(exact);
      const double step = aligns ? (from - 1) / std::max(to - 1, 1.0) : from / exact;
      AxisMap map(x.shape()[axis], static_cast<int64_t>(to));
      for (int64_t target = 0; target < static_cast<int64_t>(to); ++target) {
        const auto at = static_cast<double>(target);
        add_taps(map, x.shape()[axis], target, aligns ? at * step : (at + 0.5) * step - 0.5, step);
      }
      x = map.apply(x, axis);
    }
    return x;
  };
}

/// `F.fold`: on each axis, every pair of a tap and a window adds to one pixel.
Value aten_col2im(const Call& call) {
  const auto along = [&](std::string_view key, size_t axis) {
    const Integers values = call.integers(key, {0});
    const int64_t value = axis == 0 ? values.front() : values.back();
    require(value >= (key == "padding" ? 0 : 1) && value <= 4096, "its {} is not valid", key);
    return value;
  };
  const auto windows = [&](size_t axis) {
    const int64_t reach = (along("kernel_size", axis) - 1) * along("dilation", axis) + 1;
    return (along("output_size", axis) + 2 * along("padding", axis) - reach) / along("stride", axis) + 1;
  };
  require(rank_of(call.self()) == 3, "it needs a batch");
  const Shape& shape = call.self().shape();
  const int64_t channels = shape[1] / along("kernel_size", 0) / along("kernel_size", 1);
  const Value split = reshape(call.self(), {shape[0], channels, along("kernel_size", 0),
                                            along("kernel_size", 1), windows(0), windows(1)});
  Value x = flatten(flatten(permute(split, {0, 1, 2, 4, 3, 5}), 4, 6), 2, 4);
  for (size_t axis = 0; axis < 2; ++axis) {
    x = overlap_add(x, axis + 2,
                    {windows(axis), along("stride", axis), along("dilation", axis), along("padding", axis)},
                    along("output_size", axis));
  }
  return x;
}

}  // namespace

OperatorRows resampling_operators() {
  return {
      {"upsample_bicubic2d.vec", resize_by(bicubic_taps)},
      {"_upsample_bicubic2d_aa.vec", resize_by(antialiased_bicubic_taps)},
      {"col2im", aten_col2im},
  };
}

}  // namespace trainer::exported
