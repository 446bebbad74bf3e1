#include "data/transforms.hpp"

#include <fmt/format.h>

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
});

}  // namespace

Transform parse_transform(const config::Section& keys) {
  const auto parse = keys.require("type").choice(transform_types).value.parse;
  if (parse == parse_normalize) return parse(keys);
  return [transform = parse(keys), place = keys.place()](Sample& sample, kernels::RandomStream* random) {
    if (sample.input.shape().size() != 3)
      place.refuse(fmt::format("needs CxHxW images, but samples are {}", to_string(sample.input.shape())));
    transform(sample, random);
  };
}

Unaugmented unaugmented(std::string_view type) {
  for (const auto& row : transform_types) {
    if (row.name == type) return row.value.unaugmented;
  }
  throw std::logic_error(fmt::format("{} is not a transform", type));
}

Span Span::parse(const config::Value& value, const config::Interval& allowed) {
  const std::vector<config::Value> ends = value.items(2);
  const Span span{ends[0].number(allowed), ends[1].number(allowed)};
  if (span.low > span.high) value.refuse("the lower end must come first");
  return span;
}

void check_per_channel(const std::vector<double>& values, const Sample& sample, const config::Place& place,
                       std::string_view key) {
  const int64_t channels = sample.input.shape()[0];
  if (values.size() == 1 || std::ssize(values) == channels) return;
  place.refuse(fmt::format("{} has {} values, but samples have {}", key, values.size(),
                           count_of(channels, "channel")));
}

}  // namespace trainer::data
