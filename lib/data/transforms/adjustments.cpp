#include "data/transforms/adjustments.hpp"

#include <algorithm>
#include <cmath>

namespace trainer::data {
namespace {

float blended(float value, float other, float ratio) {
  return std::clamp(ratio * value + (1 - ratio) * other, 0.0F, 1.0F);
}

float grey_of(const float* rgb) { return 0.2989F * rgb[0] + 0.587F * rgb[1] + 0.114F * rgb[2]; }

template <class Visit>
void for_each_in_channel(Image& image, int64_t channel, const Visit& visit) {
  for (size_t i = channel; i < image.values.size(); i += image.channels()) visit(image.values[i]);
}

size_t grey_level(float value) { return static_cast<size_t>(std::clamp(value, 0.0F, 1.0F) * 255.999F); }

}  // namespace

void adjust_brightness(Image& image, float factor) {
  for (float& value : image.values) value = blended(value, 0, factor);
}

void adjust_contrast(Image& image, float factor) {
  const auto channels = static_cast<size_t>(image.channels());
  double sum = 0;
  for (size_t i = 0; i < image.values.size(); i += channels)
    sum += channels == 1 ? image.values[i] : grey_of(&image.values[i]);
  const auto mean = static_cast<float>(sum / static_cast<double>(image.height() * image.width()));
  for (float& value : image.values) value = blended(value, mean, factor);
}

void adjust_saturation(Image& image, float factor) {
  if (image.channels() == 1) return;
  for (size_t i = 0; i < image.values.size(); i += 3) {
    const float grey = grey_of(&image.values[i]);
    for (size_t c = 0; c < 3; ++c) image.values[i + c] = blended(image.values[i + c], grey, factor);
  }
}

/// Turns the colour wheel of HSV, which keeps each pixel's largest and smallest channel.
void adjust_hue(Image& image, float turns) {
  if (image.channels() == 1) return;
  for (size_t i = 0; i < image.values.size(); i += 3) {
    float* rgb = &image.values[i];
    const float high = std::max({rgb[0], rgb[1], rgb[2]});
    const float range = high - std::min({rgb[0], rgb[1], rgb[2]});
    if (range == 0) continue;
    const float sixths = high == rgb[0]   ? (rgb[1] - rgb[2]) / range
                         : high == rgb[1] ? 2 + (rgb[2] - rgb[0]) / range
                                          : 4 + (rgb[0] - rgb[1]) / range;
    for (int c = 0; c < 3; ++c) {
      const float ahead = sixths + 6 * turns + static_cast<float>(11 - 2 * c);
      const float phase = ahead - static_cast<float>(static_cast<int>(ahead / 6) * 6);
      rgb[c] = high - range * std::clamp(std::min(phase, 4 - phase), 0.0F, 1.0F);
    }
  }
}

// The border stays as it is.
void adjust_sharpness(Image& image, float factor) {
  Image source = image;
  const int64_t channels = image.channels();
  for (int64_t y = 1; y + 1 < image.height(); ++y) {
    for (int64_t i = channels; i < (image.width() - 1) * channels; ++i) {
      float sum = 4 * source.at(y)[i];
      for (int64_t row = y - 1; row <= y + 1; ++row)
        sum += source.at(row)[i - channels] + source.at(row)[i] + source.at(row)[i + channels];
      image.at(y)[i] = blended(source.at(y)[i], sum / 13, factor);
    }
  }
}

void make_grey(Image& image) {
  for (size_t i = 0; image.channels() == 3 && i < image.values.size(); i += 3)
    std::fill_n(&image.values[i], 3, grey_of(&image.values[i]));
}

void posterize(Image& image, int bits) {
  const auto levels = static_cast<float>(1 << bits);
  for (float& value : image.values) value = std::clamp(std::floor(value * levels), 0.0F, levels - 1) / levels;
}

void solarize(Image& image, float threshold) {
  for (float& value : image.values) value = value >= threshold ? 1 - value : value;
}

void autocontrast(Image& image) {
  for (int64_t channel = 0; channel < image.channels(); ++channel) {
    float low = INFINITY;
    float high = -INFINITY;
    for_each_in_channel(image, channel, [&](float value) {
      low = std::min(low, value);
      high = std::max(high, value);
    });
    if (low < high)
      for_each_in_channel(image, channel, [=](float& value) { value = (value - low) / (high - low); });
  }
}

// As in Pillow, the brightest level does not count towards the width of a step.
void equalize(Image& image) {
  constexpr int64_t white = UINT8_MAX;
  for (int64_t channel = 0; channel < image.channels(); ++channel) {
    std::array<int64_t, white + 1> counts{};
    for_each_in_channel(image, channel, [&](float value) { ++counts[grey_level(value)]; });
    const int64_t brightest =
        *std::find_if(counts.rbegin(), counts.rend(), [](int64_t count) { return count > 0; });
    const int64_t step = (image.height() * image.width() - brightest) / white;
    std::array<float, white + 1> mapped{};
    for (int64_t level = 0, darker = 0; level <= white; darker += counts[level++])
      mapped[level] =
          static_cast<float>(step == 0 ? level : std::min(white, (darker + step / 2) / step)) / white;
    for_each_in_channel(image, channel, [&](float& value) { value = mapped[grey_level(value)]; });
  }
}

}  // namespace trainer::data
