#include "data/transforms.hpp"

#include <fmt/format.h>

#include "base/contains.hpp"
#include "data/transforms/parsers.hpp"

namespace trainer::data {
namespace {

struct Type {
  Transform (*parse)(const config::Section&);
  Unaugmented unaugmented;
};

constexpr auto transform_types = std::to_array<config::Option<Type>>({
    {"normalize", {parse_normalize, Unaugmented::same}},
    {"resize", {parse_resize, Unaugmented::same}},
    {"center_crop", {parse_center_crop, Unaugmented::same}},
    {"random_crop", {parse_random_crop, Unaugmented::central}},
    {"random_resized_crop", {parse_random_resized_crop, Unaugmented::central}},
    {"random_scale", {parse_random_scale, Unaugmented::skipped}},
    {"random_horizontal_flip", {parse_random_horizontal_flip, Unaugmented::skipped}},
    {"random_vertical_flip", {parse_random_vertical_flip, Unaugmented::skipped}},
    {"color_jitter", {parse_color_jitter, Unaugmented::skipped}},
    {"random_erasing", {parse_random_erasing, Unaugmented::skipped}},
    {"cutout", {parse_cutout, Unaugmented::skipped}},
    {"pad", {parse_pad, Unaugmented::same}},
    {"random_affine", {parse_random_affine, Unaugmented::skipped}},
    {"random_rotation", {parse_random_rotation, Unaugmented::skipped}},
    {"random_grayscale", {parse_random_grayscale, Unaugmented::skipped}},
    {"gaussian_blur", {parse_gaussian_blur, Unaugmented::skipped}},
    {"rand_augment", {parse_rand_augment, Unaugmented::skipped}},
    {"trivial_augment_wide", {parse_trivial_augment_wide, Unaugmented::skipped}},
});

Transform parse_function(const config::Section& keys) {
  const auto parse = keys.require("type").choice(transform_types).value.parse;
  if (parse == parse_normalize) return parse(keys);
  return [transform = parse(keys), place = keys.place()](SampleView sample, kernels::RandomStream* random) {
    if (sample.input.shape().size() != 3)
      place.refuse(fmt::format("needs CxHxW images, but samples are {}", to_string(sample.input.shape())));
    transform(sample, random);
  };
}

}  // namespace

TransformStep parse_transform(const config::Section& keys) {
  TransformStep step{parse_function(keys), keys.place()};
  const Type type = keys.require("type").choice(transform_types).value;
  step.unaugmented = type.parse == parse_gaussian_blur && parse_sigma(keys).is_fixed() ? Unaugmented::same
                                                                                       : type.unaugmented;
  if (type.parse == parse_normalize) step.normalization = parse_normalization(keys);
  if (type.parse == parse_pad || type.parse == parse_random_crop) {
    step.pads = std::ranges::any_of(keys.get("padding").items(),
                                    [](const config::Value& side) { return side.integer(0) > 0; }) ||
                (type.parse == parse_random_crop && keys.get("pad_if_needed").boolean());
  }
  const auto inputs = keys.find("inputs");
  if (!inputs) return step;
  for (const config::Value& item : inputs->items()) {
    if (contains(step.inputs, item.text())) item.refuse("this input is named twice");
    step.inputs.push_back(item.text());
  }
  if (step.inputs.empty()) inputs->refuse("must not be empty");
  return step;
}

std::vector<size_t> TransformStep::choose_inputs(const TensorSpecs& available) const {
  const Strings names = names_of(available);
  for (const std::string& name : inputs) {
    if (!contains(names, name))
      place.refuse(fmt::format("the data has no input {}; {}", name, suggest(name, names)));
  }
  std::vector<size_t> chosen;
  for (size_t i = 0; i < available.size(); ++i) {
    const bool is_default = available.size() == 1 || available[i].is_image();
    if (inputs.empty() ? !is_default : !contains(inputs, names[i])) continue;
    if (available[i].holds_ids())
      place.refuse(fmt::format("{} holds the ids for an embedding, which cannot be transformed", names[i]));
    chosen.push_back(i);
  }
  if (chosen.empty())
    place.refuse(fmt::format("no input is an image, so say in inputs which to transform: {}", join(names)));
  return chosen;
}

Span Span::parse(const config::Value& value, const config::Interval& allowed) {
  const std::vector<config::Value> ends = value.items(2);
  const Span span{ends[0].number(allowed), ends[1].number(allowed)};
  if (span.low > span.high) value.refuse("the lower end must come first");
  return span;
}

Span Span::parse_around_zero(const config::Value& value) {
  if (value.items().size() != 1) return parse(value, {});
  const double reach = value.items()[0].number(config::non_negative);
  return {-reach, reach};
}

void require_grey_or_rgb(SampleView sample, const config::Place& place) {
  const int64_t channels = sample.input.shape()[0];
  if (channels != 1 && channels != 3)
    place.refuse(fmt::format("needs 1 or 3 channels, but samples have {}", channels));
}

void check_per_channel(const std::vector<double>& values, SampleView sample, const config::Place& place,
                       std::string_view key) {
  const int64_t channels = sample.input.shape()[0];
  if (values.size() == 1 || std::ssize(values) == channels) return;
  place.refuse(fmt::format("{} has {} values, but samples have {}", key, values.size(),
                           count_of(channels, "channel")));
}

}  // namespace trainer::data
