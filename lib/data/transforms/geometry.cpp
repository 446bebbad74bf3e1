#include <fmt/format.h>

#include <algorithm>

#include "data/transforms/parsers.hpp"

namespace trainer::data {
namespace {

using config::Section;
using kernels::RandomStream;

constexpr auto padding_modes = std::to_array<config::Option<Padding>>({
    {"constant", Padding::constant},
    {"edge", Padding::edge},
    {"reflect", Padding::reflect},
    {"symmetric", Padding::symmetric},
});

constexpr auto interpolations = std::to_array<config::Option<Filter::Kind>>({
    {"nearest", Filter::Kind::nearest},
    {"nearest_exact", Filter::Kind::nearest_exact},
    {"bilinear", Filter::Kind::bilinear},
    {"bicubic", Filter::Kind::bicubic},
});

Filter parse_filter(const Section& keys) {
  return {keys.get("interpolation").choice(interpolations).value, keys.get("antialias").boolean()};
}

bool is_one_number(const config::Value& value) { return value.items().size() == 1; }

Size parse_size(const Section& keys) {
  constexpr int64_t max_side = 1 << 14;
  const config::Value value = keys.require("size");
  const Size size = (is_one_number(value) ? value.items()[0] : value).height_and_width(1);
  if (std::max(size[0], size[1]) > max_side) value.refuse(fmt::format("is over the limit of {}", max_side));
  return size;
}

void crop(SampleView sample, const Box& box, Padding mode = Padding::constant,
          const std::vector<double>& fills = {0}) {
  for_each_mask(sample, [&](Target& mask) { crop(mask.image, box, Padding::constant, {mask.padding}); });
  sample.input.crop(box, mode, fills);
}

void check_pixels(SampleView sample, Size size, const config::Place& place) {
  if (size[0] <= formats::max_image_pixels / size[1]) return;
  place.refuse(fmt::format("{} would become {}x{}, over the limit of {} pixels",
                           to_string(sample.input.shape()), size[0], size[1], formats::max_image_pixels));
}

void resize(SampleView sample, Size size, Filter filter, const config::Place& place) {
  size = {std::max<int64_t>(size[0], 1), std::max<int64_t>(size[1], 1)};
  check_pixels(sample, size, place);
  for_each_mask(
      sample, [&](Target& mask) { mask.image = resample(mask.image, size, {Filter::Kind::nearest_exact}); });
  sample.input.resize(size, filter);
}

/// Halves go to the even neighbour, as in Python.
int64_t rounded(double value) { return std::llrint(value); }

/// The keys `padding`, `fill` and `padding_mode`.
struct Border {
  Size before{};
  Size after{};
  std::vector<double> fills;
  Padding mode;

  Border(const Section& keys, const config::Value& padding)
      : fills(keys.get("fill").numbers()), mode(keys.get("padding_mode").choice(padding_modes).value) {
    const std::vector<config::Value> sides = padding.items();
    if (sides.size() != 1 && sides.size() != 2 && sides.size() != 4)
      padding.refuse("expected 1, 2 or 4 values");
    // torchvision's order: left, top, right, bottom.
    const auto side = [&](size_t index) { return sides[index % sides.size()].integer(0); };
    before = {side(1), side(0)};
    after = {side(3), side(2)};
  }
};

class RandomCrop {
 public:
  explicit RandomCrop(const Section& keys)
      : place_(keys.place()),
        size_(parse_size(keys)),
        pad_if_needed_(keys.get("pad_if_needed").boolean()),
        border_(keys, keys.get("padding")) {}

  void operator()(SampleView sample, RandomStream* random) const {
    check_per_channel(border_.fills, sample, place_, "fill");
    Size corner{};
    for (size_t axis = 0; axis < 2; ++axis) {
      const int64_t slack =
          sample.input.size()[axis] + border_.before[axis] + border_.after[axis] - size_[axis];
      if (slack < 0 && !pad_if_needed_) {
        place_.refuse(fmt::format("cannot crop {}x{} from images of {}; set padding or pad_if_needed",
                                  size_[0], size_[1], to_string(sample.input.shape())));
      }
      const int64_t offset = random != nullptr ? random->below(std::abs(slack) + 1) : std::abs(slack) / 2;
      corner[axis] = (slack < 0 ? -offset : offset) - border_.before[axis];
    }
    crop(sample, {corner[0], corner[1], size_[0], size_[1]}, border_.mode, border_.fills);
  }

 private:
  config::Place place_;
  Size size_;
  bool pad_if_needed_;
  Border border_;
};

/// As torchvision does: tries ten boxes of a random area and aspect ratio, and if none fits, takes the
/// largest central box of an allowed ratio.
Box choose_box(Size image, Span scale, Span ratio, RandomStream* random) {
  constexpr int tries = 10;
  const auto [height, width] = image;
  for (int attempt = 0; random != nullptr && attempt < tries; ++attempt) {
    const double area = static_cast<double>(height * width) * scale.draw(*random);
    const double aspect = ratio.draw_by_logarithm(*random);
    const int64_t rows = rounded(std::sqrt(area / aspect));
    const int64_t columns = rounded(std::sqrt(area * aspect));
    if (rows > 0 && rows <= height && columns > 0 && columns <= width)
      return {random->below(height - rows + 1), random->below(width - columns + 1), rows, columns};
  }
  const int64_t rows = std::clamp<int64_t>(rounded(static_cast<double>(width) / ratio.low), 1, height);
  const int64_t columns = std::clamp<int64_t>(rounded(static_cast<double>(height) * ratio.high), 1, width);
  return {(height - rows) / 2, (width - columns) / 2, rows, columns};
}

Transform random_flip(const Section& keys, void (*mirror)(Image&)) {
  return [mirror, p = keys.get("p").number(config::zero_to_one)](SampleView sample, RandomStream* random) {
    if (random == nullptr || random->uniform() >= p) return;
    for_each_mask(sample, [&](Target& mask) { mirror(mask.image); });
    mirror(sample.input.image());
  };
}

constexpr config::Interval sane_factor{.low = 1e-3, .high = 1e3};

}  // namespace

Transform parse_resize(const Section& keys) {
  const Size size = parse_size(keys);
  const bool keeps_shape = is_one_number(keys.require("size"));
  int64_t longest = INT64_MAX;
  if (const auto limit = keys.find("max_size")) {
    if (!keeps_shape) limit->refuse("goes with one number in size, which is the shorter side");
    longest = limit->integer(size[0] + 1);
  }
  return [=, place = keys.place(), filter = parse_filter(keys)](SampleView sample, RandomStream* /*random*/) {
    if (!keeps_shape) return resize(sample, size, filter, place);
    const auto [height, width] = sample.input.size();
    Size sides{size[0], size[0] * std::max(height, width) / std::min(height, width)};
    if (sides[1] > longest) sides = {longest * sides[0] / sides[1], longest};
    resize(sample, height <= width ? sides : Size{sides[1], sides[0]}, filter, place);
  };
}

Transform parse_random_scale(const Section& keys) {
  return [place = keys.place(), scale = Span::parse(keys.get("scale"), sane_factor),
          filter = parse_filter(keys)](SampleView sample, RandomStream* random) {
    if (random == nullptr) return;
    const double factor = scale.draw(*random);
    const auto [height, width] = sample.input.size();
    resize(sample,
           {rounded(static_cast<double>(height) * factor), rounded(static_cast<double>(width) * factor)},
           filter, place);
  };
}

Transform parse_center_crop(const Section& keys) {
  const auto given = keys.find("rounds_down");
  return [size = parse_size(keys), rounds_down = given && given->boolean()](SampleView sample,
                                                                            RandomStream* /*random*/) {
    const auto start = [&](size_t axis) {
      const int64_t slack = sample.input.size()[axis] - size[axis];
      return slack < 0 || rounds_down ? slack / 2 : rounded(static_cast<double>(slack) / 2);
    };
    crop(sample, {start(0), start(1), size[0], size[1]});
  };
}

Transform parse_pad(const Section& keys) {
  return [place = keys.place(), border = Border(keys, keys.require("padding"))](SampleView sample,
                                                                                RandomStream* /*random*/) {
    check_per_channel(border.fills, sample, place, "fill");
    const auto side = [&](size_t axis) {
      return border.before[axis] + sample.input.size()[axis] + border.after[axis];
    };
    check_pixels(sample, {side(0), side(1)}, place);
    crop(sample, {-border.before[0], -border.before[1], side(0), side(1)}, border.mode, border.fills);
  };
}

Transform parse_random_crop(const Section& keys) { return RandomCrop(keys); }

Transform parse_random_resized_crop(const Section& keys) {
  return [place = keys.place(), size = parse_size(keys), scale = Span::parse(keys.get("scale"), sane_factor),
          ratio = Span::parse(keys.get("ratio"), sane_factor),
          filter = parse_filter(keys)](SampleView sample, RandomStream* random) {
    crop(sample, choose_box(sample.input.size(), scale, ratio, random));
    resize(sample, size, filter, place);
  };
}

Transform parse_random_horizontal_flip(const Section& keys) { return random_flip(keys, mirror_columns); }

Transform parse_random_vertical_flip(const Section& keys) { return random_flip(keys, mirror_rows); }

}  // namespace trainer::data
