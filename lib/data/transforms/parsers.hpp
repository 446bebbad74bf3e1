#pragma once

#include "data/transforms.hpp"

namespace trainer::data {

/// `[low, high]` in the config.
struct Span {
  double low = 0;
  double high = 0;

  static Span parse(const config::Value& value, const config::Interval& allowed);
  /// One number x stands for [-x, x].
  static Span parse_around_zero(const config::Value& value);
  bool is_fixed() const { return low == high; }
  double draw(kernels::RandomStream& random) const { return low + (high - low) * random.uniform(); }
  double draw_by_logarithm(kernels::RandomStream& random) const {
    return low * std::pow(high / low, random.uniform());
  }
};

/// Refuses a list that has neither one value nor one for each of the sample's channels.
void check_per_channel(const std::vector<double>& values, SampleView sample, const config::Place& place,
                       std::string_view key);
void require_grey_or_rgb(SampleView sample, const config::Place& place);

template <class Work>
void for_each_mask(SampleView sample, const Work& work) {
  for (Target& target : sample.targets) {
    if (target.is_mask_of(sample.input)) work(target);
  }
}

// geometry.cpp
Transform parse_pad(const config::Section& keys);
Transform parse_resize(const config::Section& keys);
Transform parse_random_scale(const config::Section& keys);
Transform parse_center_crop(const config::Section& keys);
Transform parse_random_crop(const config::Section& keys);
Transform parse_random_resized_crop(const config::Section& keys);
Transform parse_random_horizontal_flip(const config::Section& keys);
Transform parse_random_vertical_flip(const config::Section& keys);

// colour.cpp
Normalization parse_normalization(const config::Section& keys);
Transform parse_random_grayscale(const config::Section& keys);
Transform parse_normalize(const config::Section& keys);
Transform parse_color_jitter(const config::Section& keys);

// erasing.cpp
Transform parse_cutout(const config::Section& keys);
Transform parse_random_erasing(const config::Section& keys);

// affine.cpp
Transform parse_random_affine(const config::Section& keys);
Transform parse_random_rotation(const config::Section& keys);

// blur.cpp
Span parse_sigma(const config::Section& keys);
Transform parse_gaussian_blur(const config::Section& keys);

// auto_augment.cpp
Transform parse_rand_augment(const config::Section& keys);
Transform parse_trivial_augment_wide(const config::Section& keys);

}  // namespace trainer::data
