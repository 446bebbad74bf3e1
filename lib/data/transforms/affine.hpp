#pragma once

#include "data/transforms.hpp"

namespace trainer::data {

/// The arguments of torchvision's `affine`. Angles are in degrees, and pairs are x and then y.
struct Affine {
  double angle = 0;  ///< Clockwise.
  std::array<double, 2> shift{};
  double scale = 1;
  std::array<double, 2> shear{};
  bool is_about_corner = false;  ///< Otherwise the centre stays in place.
};

/// Moves a sample's image and masks, as the keys `interpolation` and `fill` say.
class Warp {
 public:
  Warp(const config::Section& keys, const std::optional<config::Value>& fill);

  void check(SampleView sample) const;
  void operator()(SampleView sample, const Affine& affine) const;

 private:
  config::Place place_;
  bool is_bilinear_;
  std::vector<double> fills_;  ///< Without any, the image is surrounded by zeros.
};

}  // namespace trainer::data
