#include "data/transforms/affine.hpp"

#include <numbers>

#include "data/transforms/parsers.hpp"

namespace trainer::data {
namespace {

/// Where each pixel of the result comes from.
class InverseMap {
 public:
  InverseMap(const Affine& affine, Size size)
      : centre_{static_cast<double>(size[1] - 1) / 2, static_cast<double>(size[0] - 1) / 2} {
    constexpr double degree = std::numbers::pi / 180;
    const double turn = affine.angle * degree;
    const double lean = std::tan(affine.shear[0] * degree);
    const double tilt = affine.shear[1] * degree;
    const double a = std::cos(turn - tilt) / std::cos(tilt);
    const double c = std::sin(turn - tilt) / std::cos(tilt);
    rows_ = {{{(std::cos(turn) - c * lean) / affine.scale, (a * lean + std::sin(turn)) / affine.scale},
              {-c / affine.scale, a / affine.scale}}};
    if (affine.is_about_corner) centre_ = {-0.5, -0.5};
    for (size_t axis = 0; axis < 2; ++axis) moved_centre_[axis] = centre_[axis] + affine.shift[axis];
  }

  /// Axis 0 is x.
  double source(size_t axis, int64_t x, int64_t y) const {
    return rows_[axis][0] * (static_cast<double>(x) - moved_centre_[0]) +
           rows_[axis][1] * (static_cast<double>(y) - moved_centre_[1]) + centre_[axis];
  }

 private:
  std::array<double, 2> centre_;
  std::array<double, 2> moved_centre_{};
  std::array<std::array<double, 2>, 2> rows_{};
};

/// Adds a weighted pixel to `to`, if it lies in the image. Returns the weight that it added.
float add_pixel(Image& image, double x, double y, double weight, float* to) {
  if (!(x >= 0 && y >= 0 && x < static_cast<double>(image.width()) &&
        y < static_cast<double>(image.height())))
    return 0;
  const float* pixel = image.at(static_cast<int64_t>(y), static_cast<int64_t>(x));
  for (int64_t c = 0; c < image.channels(); ++c) to[c] += static_cast<float>(weight) * pixel[c];
  return static_cast<float>(weight);
}

float add_bilinear(Image& image, double x, double y, float* to) {
  float inside = 0;
  for (const double row : {std::floor(y), std::floor(y) + 1}) {
    for (const double column : {std::floor(x), std::floor(x) + 1})
      inside += add_pixel(image, column, row, (1 - std::abs(x - column)) * (1 - std::abs(y - row)), to);
  }
  return inside;
}

void warp_image(Image& image, const InverseMap& map, bool is_bilinear, const std::vector<double>& fills) {
  Image result = Image::blank(image.shape);
  for (int64_t y = 0; y < image.height(); ++y) {
    for (int64_t x = 0; x < image.width(); ++x) {
      float* const pixel = result.at(y, x);
      const double across = map.source(0, x, y);
      const double down = map.source(1, x, y);
      const float inside = is_bilinear ? add_bilinear(image, across, down, pixel)
                                       : add_pixel(image, std::rint(across), std::rint(down), 1, pixel);
      for (int64_t c = 0; inside < 1 && !fills.empty() && c < image.channels(); ++c)
        pixel[c] = pixel[c] * inside + static_cast<float>(fills[c % fills.size()]) * (1 - inside);
    }
  }
  image = std::move(result);
}

/// One number or two are for x, and four for x and then y.
std::array<Span, 2> parse_shear(const config::Value& value) {
  if (value.items().size() != 4) return {Span::parse_around_zero(value), {}};
  const std::vector<double> ends = value.numbers();
  return {{{ends[0], ends[1]}, {ends[2], ends[3]}}};
}

}  // namespace

Warp::Warp(const config::Section& keys, const std::optional<config::Value>& fill)
    : place_(keys.place()),
      is_bilinear_(keys.get("interpolation").word() == "bilinear"),
      fills_(fill ? fill->numbers() : std::vector<double>()) {}

void Warp::check(SampleView sample) const {
  if (!fills_.empty()) check_per_channel(fills_, sample, place_, "fill");
}

void Warp::operator()(SampleView sample, const Affine& affine) const {
  const InverseMap map(affine, sample.input.size());
  for_each_mask(sample, [&](Target& mask) { warp_image(mask.image, map, false, {mask.padding}); });
  warp_image(sample.input.image(), map, is_bilinear_, fills_);
}

Transform parse_random_affine(const config::Section& keys) {
  const Span degrees = Span::parse_around_zero(keys.require("degrees"));
  std::array<double, 2> reach{};
  if (const auto translate = keys.find("translate"))
    reach = {translate->items(2)[0].number(config::zero_to_one),
             translate->items(2)[1].number(config::zero_to_one)};
  Span scale{1, 1};
  if (const auto given = keys.find("scale")) scale = Span::parse(*given, config::positive);
  std::array<Span, 2> shear{};
  if (const auto given = keys.find("shear")) shear = parse_shear(*given);
  return [=, warp = Warp(keys, keys.get("fill"))](SampleView sample, kernels::RandomStream* random) {
    warp.check(sample);
    if (random == nullptr) return;
    const auto shift = [&](size_t axis) {
      const double most = reach[axis] * static_cast<double>(sample.input.size()[1 - axis]);
      return std::rint(Span{-most, most}.draw(*random));
    };
    warp(sample, {degrees.draw(*random),
                  {shift(0), shift(1)},
                  scale.draw(*random),
                  {shear[0].draw(*random), shear[1].draw(*random)}});
  };
}

// Unlike `affine`, torchvision's `rotate` turns anticlockwise.
Transform parse_random_rotation(const config::Section& keys) {
  return [degrees = Span::parse_around_zero(keys.require("degrees")), warp = Warp(keys, keys.get("fill"))](
             SampleView sample, kernels::RandomStream* random) {
    warp.check(sample);
    if (random != nullptr) warp(sample, {.angle = -degrees.draw(*random)});
  };
}

}  // namespace trainer::data
