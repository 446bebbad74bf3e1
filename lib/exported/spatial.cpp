#include "exported/spatial.hpp"

namespace trainer::exported {
namespace {

Value on_volumes(const Call& call, Value x, OnImages function) {
  const Shape& shape = x.shape();
  const Value planes = function(call, flatten(x, 1, 3), volume_plane);
  const auto [height, width] = graph::image_size(planes.shape());
  const Value columns = move_axis(reshape(planes, {shape[0], shape[1], shape[2], height, width}), 2, 4);
  const Value y = function(call, unsqueeze(flatten(columns, 1, 4), 2), {3, std::nullopt, 0});
  return move_axis(reshape(y, {shape[0], shape[1], height, width, y.shape()[3]}), 4, 2);
}

}  // namespace

int64_t size_along(const Call& call, std::string_view key, size_t axis, int64_t least) {
  constexpr int64_t most = 1 << 20;
  const Integers sizes = call.integers(key, {least});
  if (sizes.size() == 1) axis = 0;
  require(axis < sizes.size() && sizes[axis] >= least && sizes[axis] <= most, "its {} is not valid", key);
  return sizes[axis];
}

graph::Extent extent_of(const Call& call, std::string_view key, const Plane& plane, int64_t least) {
  return {plane.height ? size_along(call, key, *plane.height, least) : least,
          size_along(call, key, plane.width, least)};
}

Value spatial_input(const Call& call, size_t dimensions) {
  require(rank_of(call.self()) == dimensions + 2, "it needs a batch of rank {}, but its input is {}",
          dimensions + 2, to_string(call.self().shape()));
  return to_floating(call.self());
}

Operator spatial(size_t dimensions, OnImages function) {
  return [=](const Call& call) {
    const Value x = spatial_input(call, dimensions);
    if (dimensions == 1) return squeeze(function(call, unsqueeze(x, 2), {1, std::nullopt, 0}), {2});
    return dimensions == 2 ? function(call, x, {}) : on_volumes(call, x, function);
  };
}

}  // namespace trainer::exported
