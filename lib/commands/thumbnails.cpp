#include "commands/thumbnails.hpp"

#include <algorithm>

#include "base/contains.hpp"
#include "formats/images/codecs.hpp"

namespace trainer::commands {
namespace {

data::Image shrunk(const data::Image& image, data::Filter filter) {
  constexpr int64_t longest = 128;
  const int64_t side = std::max(image.height(), image.width());
  if (side <= longest) return image;
  return resample(image, {ceil_div(image.height() * longest, side), ceil_div(image.width() * longest, side)},
                  filter);
}

void undo(const data::Normalization& step, data::Image& image) {
  for (size_t i = 0; i < image.values.size(); ++i)
    image.values[i] = static_cast<float>(image.values[i] * step.deviations[i % step.deviations.size()] +
                                         step.means[i % step.means.size()]);
}

}  // namespace

std::optional<size_t> find_picture(const data::BatchSpec& spec) {
  for (size_t i = 0; i < spec.inputs.size(); ++i) {
    if (spec.inputs[i].is_image() && (spec.inputs[i].shape[0] == 1 || spec.inputs[i].shape[0] == 3)) return i;
  }
  return std::nullopt;
}

formats::Pixels thumbnail_of_input(const data::Dataset& dataset, const data::Batch& batch, int64_t position) {
  const size_t input = find_picture(batch.spec).value();
  const Shape& shape = batch.spec.inputs[input].shape;
  const std::span<const float> values =
      batch.inputs[input].as<float>().subspan(position * element_count(shape), element_count(shape));
  data::Image image = shrunk({shape, {values.begin(), values.end()}}, {});
  const std::vector<data::TransformStep>& steps = dataset.selection().transforms;
  for (size_t i = steps.size(); i-- > 0;) {
    if (steps[i].normalization && contains(steps[i].choose_inputs(batch.spec.inputs), input))
      undo(*steps[i].normalization, image);
  }
  // Floats can have any range.
  auto [black, white] = std::ranges::minmax(image.values);
  if (dataset.source().holds_pixels(input) || (black >= 0 && white <= 1))
    std::tie(black, white) = std::pair(0.0F, 1.0F);
  formats::Pixels pixels(image.height(), image.width(), image.channels());
  for (size_t i = 0; i < pixels.values.size(); ++i) {
    const float level = (image.values[i] - black) / (white - black);
    pixels.values[i] = level > 0 ? std::lround(std::min(level, 1.0F) * UINT8_MAX) : 0;
  }
  return pixels;
}

formats::Pixels thumbnail_of_mask(const data::Image& classes) {
  const data::Image small = shrunk(classes, {data::Filter::Kind::nearest_exact});
  formats::Pixels pixels(small.height(), small.width(), 3);
  for (size_t i = 0; i < small.values.size(); ++i)
    std::ranges::copy(
        formats::colour_of_class(small.values[i] < 0 ? UINT8_MAX : std::lround(small.values[i]) % 256),
        &pixels.values[3 * i]);
  return pixels;
}

}  // namespace trainer::commands
