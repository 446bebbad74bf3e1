#include "exported/axis_map.hpp"
#include "exported/spatial.hpp"
#include "nn/functional.hpp"

namespace trainer::exported {
namespace {

Value weight_of(const Call& call, size_t dimensions) {
  const Value weight = call.tensor("weight");
  require(rank_of(weight) == dimensions + 2 && weight.type().elements() > 0, "its weight is {}",
          to_string(weight.shape()));
  return weight;
}

/// The depth of a volume's filters joins their channels.
Value filters_of(const Call& call, const Plane& plane) {
  const Value weight = weight_of(call, plane.dimensions);
  if (plane.dimensions == 1) return unsqueeze(weight, 2);
  return plane.dimensions == 2 ? weight : flatten(weight, 1, 3);
}

graph::Conv conv_of(const Call& call, Value filters, const Plane& plane) {
  const bool has_numbers = call.text("padding").empty();
  const graph::Conv op{{graph::image_size(filters.shape()), extent_of(call, "stride", plane, 1),
                        has_numbers ? extent_of(call, "padding", plane, 0) : graph::Extent{},
                        extent_of(call, "dilation", plane, 1)},
                       call.integer("groups", 1)};
  require(op.groups > 0 && filters.shape()[0] % op.groups == 0, "its groups do not divide its filters");
  return op;
}

Value convolution(const Call& call, Value x, const Plane& plane) {
  const Value filters = filters_of(call, plane);
  graph::Conv op = conv_of(call, filters, plane);
  for (size_t axis = 0; axis < 2 && call.text("padding") == "same"; ++axis) {
    // An even window has its extra pixel of padding at the end.
    op.window.padding[axis] = (op.window.reach(axis) - 1) / 2;
    x = pad(x, axis + 2, 0, (op.window.reach(axis) - 1) % 2, 0);
  }
  return nn::apply_conv(call.frame.scope, op, x, filters, call.optional_tensor("bias"));
}

Value transposed_with(const Call& call, Value x, const Plane& plane, std::optional<Value> bias) {
  const Value filters = filters_of(call, plane);
  return nn::apply_conv_transpose(call.frame.scope, conv_of(call, filters, plane),
                                  extent_of(call, "output_padding", plane, 0), x, filters, bias);
}

Value transposed_convolution(const Call& call, Value x, const Plane& plane) {
  return transposed_with(call, x, plane, call.optional_tensor("bias"));
}

/// Each plane of the result is a sample of one 2-d convolution, whose channels are the planes under the
/// window.
Value aten_conv3d(const Call& call) {
  const int64_t taps = weight_of(call, 3).shape()[2];
  const int64_t dilation = size_along(call, "dilation", 0, 1);
  const std::string mode = call.text("padding");
  const int64_t padding = mode.empty()     ? 2 * size_along(call, "padding", 0, 0)
                          : mode == "same" ? element_count({taps - 1, dilation})
                                           : 0;
  const Value x = pad(spatial_input(call, 3), 2, padding / 2, padding - padding / 2, 0);
  const Value windows =
      permute(unfold(x, 2, taps, size_along(call, "stride", 0, 1), dilation), {0, 2, 1, 5, 3, 4});
  const Value y = convolution(call, flatten(flatten(windows, 2, 4), 0, 2), volume_plane);
  return transpose(reshape(y, {x.shape()[0], windows.shape()[1], y.shape()[1], y.shape()[2], y.shape()[3]}),
                   1, 2);
}

/// Each plane gives one plane for each tap along the depth, and those that meet are added.
Value aten_conv_transpose3d(const Call& call) {
  const Value x = spatial_input(call, 3);
  const int64_t taps = weight_of(call, 3).shape()[2];
  const Windows windows{x.shape()[2], size_along(call, "stride", 0, 1), size_along(call, "dilation", 0, 1),
                        size_along(call, "padding", 0, 0)};
  const Value planes = transposed_with(call, flatten(transpose(x, 1, 2), 0, 2), volume_plane, std::nullopt);
  const int64_t channels = planes.shape()[1] / taps;
  const Value parts =
      reshape(planes, {x.shape()[0], windows.count, channels, taps, planes.shape()[2], planes.shape()[3]});
  const int64_t depth = element_count({windows.count - 1, windows.stride}) +
                        element_count({taps - 1, windows.dilation}) + 1 - 2 * windows.padding +
                        size_along(call, "output_padding", 0, 0);
  const Value y = overlap_add(flatten(move_axis(parts, 1, 3), 2, 4), 2, windows, depth);
  return call.has("bias") ? cast(y + reshape(call.tensor("bias"), {channels, 1, 1, 1}), y.type().dtype) : y;
}

}  // namespace

OperatorRows convolution_operators() {
  return {
      {"conv1d conv1d.padding", spatial(1, convolution)},
      {"conv2d conv2d.padding", spatial(2, convolution)},
      {"conv3d conv3d.padding", aten_conv3d},
      {"conv_transpose1d", spatial(1, transposed_convolution)},
      {"conv_transpose2d.input", spatial(2, transposed_convolution)},
      {"conv_transpose3d.input", aten_conv_transpose3d},
  };
}

}  // namespace trainer::exported
