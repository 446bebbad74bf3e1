#include "data/transforms.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace trainer::data {
namespace {

using config::Section;
using kernels::RandomStream;

int64_t height(const Planes& planes) { return planes.shape[planes.shape.size() - 2]; }
int64_t width(const Planes& planes) { return planes.shape.back(); }

void require_image(const Sample& sample, const config::Place& place) {
  if (sample.input.shape.size() != 3)
    place.refuse(fmt::format("needs CxHxW images, but samples are {}", to_string(sample.input.shape)));
}

/// A target of the image's own height and width follows the image's geometry.
bool has_mask(const Sample& sample) {
  return sample.target.shape.size() >= 2 && height(sample.target) == height(sample.input) &&
         width(sample.target) == width(sample.input);
}

Transform normalize(const Section& keys) {
  return
      [place = keys.place(), means = keys.require("mean").numbers(),
       deviations = keys.require("std").numbers(config::positive)](Sample& sample, RandomStream* /*random*/) {
        const auto channels = static_cast<size_t>(sample.input.shape[0]);
        for (const size_t given : {means.size(), deviations.size()}) {
          if (given != 1 && given != channels) {
            place.refuse(fmt::format("mean or std has {} values, but samples have {}", given,
                                     count_of(sample.input.shape[0], "channel")));
          }
        }
        const size_t area = sample.input.values.size() / channels;
        for (size_t c = 0; c < channels; ++c) {
          std::for_each_n(&sample.input.values[c * area], area,
                          [mean = static_cast<float>(means[c % means.size()]),
                           deviation = static_cast<float>(deviations[c % deviations.size()])](float& value) {
                            value = (value - mean) / deviation;
                          });
        }
      };
}

enum class Padding { constant, edge, reflect, symmetric };

constexpr auto padding_modes = std::to_array<config::Option<Padding>>({
    {"constant", Padding::constant},
    {"edge", Padding::edge},
    {"reflect", Padding::reflect},
    {"symmetric", Padding::symmetric},
});

/// The pixel that stands at `position` of a padded axis; -1 for the fill.
int64_t padded_index(int64_t position, int64_t size, Padding mode) {
  if (position >= 0 && position < size) return position;
  if (mode == Padding::constant) return -1;
  if (mode == Padding::edge || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
  const int64_t repeats_edge = mode == Padding::symmetric ? 1 : 0;
  const int64_t period = 2 * (size - 1 + repeats_edge);
  const int64_t phase = (position % period + period) % period;
  return phase < size ? phase : period - phase - repeats_edge;
}

using Pair = std::array<int64_t, 2>;

/// `fills` has one value, or one for each plane.
void crop(Planes& planes, Pair corner, Pair size, Padding mode, const std::vector<double>& fills) {
  const int64_t rows = height(planes);
  const int64_t columns = width(planes);
  const int64_t count = std::ssize(planes.values) / (rows * columns);
  std::vector<float> cropped;
  cropped.reserve(count * size[0] * size[1]);
  for (int64_t plane = 0; plane < count; ++plane) {
    const auto fill = static_cast<float>(fills[plane % fills.size()]);
    for (int64_t y = 0; y < size[0]; ++y) {
      const int64_t row = padded_index(corner[0] + y, rows, mode);
      for (int64_t x = 0; x < size[1]; ++x) {
        const int64_t column = padded_index(corner[1] + x, columns, mode);
        cropped.push_back(row < 0 || column < 0 ? fill
                                                : planes.values[(plane * rows + row) * columns + column]);
      }
    }
  }
  planes.values = std::move(cropped);
  std::copy(size.begin(), size.end(), planes.shape.end() - 2);
}

class RandomCrop {
 public:
  explicit RandomCrop(const Section& keys)
      : place_(keys.place()),
        size_(keys.require("size").height_and_width(1)),
        pad_if_needed_(keys.get("pad_if_needed", "false").boolean()),
        fills_(keys.get("fill", "0").numbers()),
        mode_(keys.get("padding_mode", "constant").choice(padding_modes).value) {
    constexpr int64_t max_side = 1 << 14;
    if (std::max(size_[0], size_[1]) > max_side)
      keys.require("size").refuse(fmt::format("is over the limit of {}", max_side));
    const config::Value padding = keys.get("padding", "0");
    const std::vector<config::Value> sides = padding.items();
    if (sides.size() != 1 && sides.size() != 2 && sides.size() != 4)
      padding.refuse("expected 1, 2 or 4 values");
    // torchvision's order: left, top, right, bottom.
    const auto side = [&](size_t index) { return sides[index % sides.size()].integer(0); };
    before_ = {side(1), side(0)};
    after_ = {side(3), side(2)};
  }

  void operator()(Sample& sample, RandomStream* random) const {
    require_image(sample, place_);
    if (fills_.size() != 1 && std::ssize(fills_) != sample.input.shape[0])
      place_.refuse("fill needs one value, or one for each channel");
    Pair corner{};
    for (size_t axis = 0; axis < 2; ++axis) {
      const int64_t slack = sample.input.shape[axis + 1] + before_[axis] + after_[axis] - size_[axis];
      if (slack < 0 && !pad_if_needed_) {
        place_.refuse(fmt::format("cannot crop {}x{} from images of {}; set padding or pad_if_needed",
                                  size_[0], size_[1], to_string(sample.input.shape)));
      }
      const int64_t offset = random != nullptr ? random->below(std::abs(slack) + 1) : std::abs(slack) / 2;
      corner[axis] = (slack < 0 ? -offset : offset) - before_[axis];
    }
    if (has_mask(sample)) crop(sample.target, corner, size_, Padding::constant, {sample.target_padding});
    crop(sample.input, corner, size_, mode_, fills_);
  }

 private:
  config::Place place_;
  Pair size_;
  bool pad_if_needed_;
  std::vector<double> fills_;
  Padding mode_;
  Pair before_{};
  Pair after_{};
};

Transform random_crop(const Section& keys) { return RandomCrop(keys); }

void mirror_columns(Planes& planes) {
  for (auto row = planes.values.begin(); row != planes.values.end(); row += width(planes))
    std::reverse(row, row + width(planes));
}

void mirror_rows(Planes& planes) {
  const int64_t area = height(planes) * width(planes);
  for (auto plane = planes.values.begin(); plane != planes.values.end(); plane += area)
    std::reverse(plane, plane + area);
  mirror_columns(planes);
}

template <void (*mirror)(Planes&)>
Transform random_flip(const Section& keys) {
  return [place = keys.place(), p = keys.get("p", "0.5").number(config::zero_to_one)](Sample& sample,
                                                                                      RandomStream* random) {
    require_image(sample, place);
    if (random == nullptr || random->uniform() >= p) return;
    if (has_mask(sample)) mirror(sample.target);
    mirror(sample.input);
  };
}

/// DeVries and Taylor's: the hole's centre is anywhere in the image, so it may stick out.
Transform cutout(const Section& keys) {
  return [place = keys.place(), size = keys.require("size").height_and_width(1),
          p = keys.get("p", "1").number(config::zero_to_one),
          fill = static_cast<float>(keys.get("fill", "0").number())](Sample& sample, RandomStream* random) {
    require_image(sample, place);
    if (random == nullptr || random->uniform() >= p) return;
    const int64_t rows = height(sample.input);
    const int64_t columns = width(sample.input);
    const int64_t top = random->below(rows) - size[0] / 2;
    const int64_t left = random->below(columns) - size[1] / 2;
    for (int64_t line = 0; line < sample.input.shape[0] * rows; ++line) {
      if (line % rows < top || line % rows >= top + size[0]) continue;
      const auto row = sample.input.values.begin() + line * columns;
      std::fill(row + std::max<int64_t>(left, 0), row + std::min(left + size[1], columns), fill);
    }
  };
}

constexpr auto transform_types = std::to_array<config::Option<Transform (*)(const Section&)>>({
    {"normalize", normalize},
    {"random_crop", random_crop},
    {"random_horizontal_flip", random_flip<mirror_columns>},
    {"random_vertical_flip", random_flip<mirror_rows>},
    {"cutout", cutout},
});

}  // namespace

Transform parse_transform(const Section& keys) {
  return keys.require("type").choice(transform_types).value(keys);
}

}  // namespace trainer::data
