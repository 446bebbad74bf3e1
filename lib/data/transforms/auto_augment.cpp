// torchvision's RandAugment and TrivialAugmentWide. They draw from the same operations, at other strengths.
#include <numbers>

#include "data/transforms/adjustments.hpp"
#include "data/transforms/affine.hpp"
#include "data/transforms/parsers.hpp"

namespace trainer::data {
namespace {

enum class Augmentation {
  identity,
  shear_x,
  shear_y,
  shift_x,
  shift_y,
  rotate,
  brightness,
  colour,
  contrast,
  sharpness,
  posterize,
  solarize,
  autocontrast,
  equalize,
  count
};

/// What each operation does at the highest magnitude.
struct Strengths {
  double shear;
  std::array<double, 2> shift;
  double degrees;
  double colour;
  double dropped_bits;
};

/// `level` is the magnitude, from 0 to 1.
void augment(SampleView sample, const Strengths& most, double level, const Warp& warp,
             kernels::RandomStream& random) {
  const auto kind = static_cast<Augmentation>(random.below(static_cast<int64_t>(Augmentation::count)));
  const double signed_level = random.uniform() < 0.5 ? -level : level;
  const double shear = std::atan(most.shear * signed_level) * 180 / std::numbers::pi;
  const auto shift = [&](size_t axis) {
    return std::trunc(static_cast<float>(most.shift[axis] * signed_level));
  };
  const auto factor = static_cast<float>(1 + most.colour * signed_level);
  Image& image = sample.input.image();
  switch (kind) {
    case Augmentation::shear_x: return warp(sample, {.shear = {shear, 0}, .is_about_corner = true});
    case Augmentation::shear_y: return warp(sample, {.shear = {0, shear}, .is_about_corner = true});
    case Augmentation::shift_x: return warp(sample, {.shift = {shift(0), 0}});
    case Augmentation::shift_y: return warp(sample, {.shift = {0, shift(1)}});
    case Augmentation::rotate: return warp(sample, {.angle = most.degrees * signed_level});
    case Augmentation::brightness: return adjust_brightness(image, factor);
    case Augmentation::colour: return adjust_saturation(image, factor);
    case Augmentation::contrast: return adjust_contrast(image, factor);
    case Augmentation::sharpness: return adjust_sharpness(image, factor);
    case Augmentation::posterize:
      return posterize(image, static_cast<int>(std::rint(8 - most.dropped_bits * level)));
    case Augmentation::solarize: return solarize(image, static_cast<float>(1 - level));
    case Augmentation::autocontrast: return autocontrast(image);
    case Augmentation::equalize: return equalize(image);
    default: break;
  }
}

int64_t parse_top_magnitude(const config::Section& keys) {
  return keys.get("num_magnitude_bins").integer(2) - 1;
}

}  // namespace

Transform parse_rand_augment(const config::Section& keys) {
  constexpr int64_t max_operations = 100;
  const int64_t operations = keys.get("num_ops").integer(0, max_operations);
  const int64_t top = parse_top_magnitude(keys);
  const double level = static_cast<double>(keys.get("magnitude").integer(0, top)) / static_cast<double>(top);
  return [=, place = keys.place(), warp = Warp(keys, keys.find("fill"))](SampleView sample,
                                                                         kernels::RandomStream* random) {
    require_grey_or_rgb(sample, place);
    warp.check(sample);
    const auto shift = [&](size_t axis) {
      return 150.0 / 331 * static_cast<double>(sample.input.size()[axis]);
    };
    for (int64_t i = 0; random != nullptr && i < operations; ++i)
      augment(sample, {0.3, {shift(1), shift(0)}, 30, 0.9, 4}, level, warp, *random);
  };
}

Transform parse_trivial_augment_wide(const config::Section& keys) {
  return [top = parse_top_magnitude(keys), place = keys.place(), warp = Warp(keys, keys.find("fill"))](
             SampleView sample, kernels::RandomStream* random) {
    require_grey_or_rgb(sample, place);
    warp.check(sample);
    if (random == nullptr) return;
    const double level = static_cast<double>(random->below(top + 1)) / static_cast<double>(top);
    augment(sample, {0.99, {32, 32}, 135, 0.99, 6}, level, warp, *random);
  };
}

}  // namespace trainer::data
