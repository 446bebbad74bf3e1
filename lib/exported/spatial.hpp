#pragma once

#include "exported/operators.hpp"

/// Our convolutions and pools take images. These functions bring signals and volumes to them.
namespace trainer::exported {

/// Which of an operator's spatial axes are an image's height and width.
struct Plane {
  size_t dimensions = 2;
  std::optional<size_t> height = 0;  ///< Nothing for a signal, which is an image of height 1.
  size_t width = 1;
};

/// The planes of a volume lie along its depth, which is its first spatial axis.
inline constexpr Plane volume_plane{3, 1, 2};

/// What the argument `key` gives for one spatial axis. `least` is also its default.
int64_t size_along(const Call& call, std::string_view key, size_t axis, int64_t least);
/// The same for a plane. A signal's height is `least`, which changes nothing.
graph::Extent extent_of(const Call& call, std::string_view key, const Plane& plane, int64_t least);

/// The first argument, as floats, which must be a batch with that many spatial axes.
Value spatial_input(const Call& call, size_t dimensions);

using OnImages = Value (*)(const Call& call, Value images, const Plane& plane);

/// With three dimensions, `function` must be separable: it is applied to the planes, and then along the
/// depth.
Operator spatial(size_t dimensions, OnImages function);

}  // namespace trainer::exported
