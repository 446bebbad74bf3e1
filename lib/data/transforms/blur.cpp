#include <numeric>

#include "data/transforms/parsers.hpp"

namespace trainer::data {
namespace {

std::vector<float> gaussian_taps(int64_t count, double sigma) {
  std::vector<float> taps;
  for (int64_t offset = -(count / 2); offset <= count / 2; ++offset)
    taps.push_back(static_cast<float>(std::exp(-std::pow(static_cast<double>(offset) / sigma, 2) / 2)));
  const float sum = std::accumulate(taps.begin(), taps.end(), 0.0F);
  for (float& tap : taps) tap /= sum;
  return taps;
}

/// Filters along one axis, with the edges reflected.
void blur_along(Image& image, size_t axis, const std::vector<float>& taps) {
  const int64_t down = axis == 0 ? std::ssize(taps) / 2 : 0;
  const int64_t across = std::ssize(taps) / 2 - down;
  Image padded = std::exchange(image, Image::blank(image.shape));
  crop(padded, {-down, -across, image.height() + 2 * down, image.width() + 2 * across}, Padding::reflect,
       {0});
  const int64_t row_size = image.width() * image.channels();
  for (int64_t y = 0; y < image.height(); ++y) {
    float* const to = image.at(y);
    for (int64_t tap = 0; tap < std::ssize(taps); ++tap) {
      const float* const from = axis == 0 ? padded.at(y + tap) : padded.at(y, tap);
      for (int64_t i = 0; i < row_size; ++i) to[i] += taps[tap] * from[i];
    }
  }
}

}  // namespace

Span parse_sigma(const config::Section& keys) {
  const config::Value sigma = keys.get("sigma");
  if (sigma.is_list()) return Span::parse(sigma, config::positive);
  return {sigma.number(config::positive), sigma.number(config::positive)};
}

Transform parse_gaussian_blur(const config::Section& keys) {
  constexpr int64_t max_taps = 999;
  const config::Value kernel_size = keys.require("kernel_size");
  // Here torchvision has the width first.
  const Size taps = kernel_size.height_and_width(1);
  if (taps[0] % 2 == 0 || taps[1] % 2 == 0 || std::max(taps[0], taps[1]) > max_taps)
    kernel_size.refuse(fmt::format("must be odd, and at most {}", max_taps));
  return [taps, sigma = parse_sigma(keys)](SampleView sample, kernels::RandomStream* random) {
    if (random == nullptr && !sigma.is_fixed()) return;
    const double drawn = random != nullptr ? sigma.draw(*random) : sigma.low;
    for (size_t axis = 0; axis < 2; ++axis)
      blur_along(sample.input.image(), axis, gaussian_taps(taps[1 - axis], drawn));
  };
}

}  // namespace trainer::data
