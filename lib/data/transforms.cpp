#include "data/transforms.hpp"

#include <fmt/format.h>

#include "data/transforms/parsers.hpp"

namespace trainer::data {
namespace {

constexpr auto transform_types = std::to_array<config::Option<Transform (*)(const config::Section&)>>({
    {"normalize", parse_normalize},
    {"resize", parse_resize},
    {"center_crop", parse_center_crop},
    {"random_crop", parse_random_crop},
    {"random_resized_crop", parse_random_resized_crop},
    {"random_scale", parse_random_scale},
    {"random_horizontal_flip", parse_random_horizontal_flip},
    {"random_vertical_flip", parse_random_vertical_flip},
    {"color_jitter", parse_color_jitter},
    {"random_erasing", parse_random_erasing},
    {"cutout", parse_cutout},
});

}  // namespace

Transform parse_transform(const config::Section& keys) {
  const auto type = keys.require("type").choice(transform_types);
  if (type.value == parse_normalize) return type.value(keys);
  return [transform = type.value(keys), place = keys.place()](Sample& sample, kernels::RandomStream* random) {
    if (sample.input.shape().size() != 3)
      place.refuse(fmt::format("needs CxHxW images, but samples are {}", to_string(sample.input.shape())));
    transform(sample, random);
  };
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
