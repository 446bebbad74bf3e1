#include <algorithm>

#include "data/transforms/adjustments.hpp"
#include "data/transforms/parsers.hpp"

namespace trainer::data {
namespace {

using kernels::RandomStream;

struct Jitter {
  void (*adjust)(Image&, float);
  Span amount;
};

/// A signal of CxL values is row-major, so each channel is one run of values.
void normalize_rows(Image& signal, const std::vector<double>& means, const std::vector<double>& deviations) {
  for (int64_t channel = 0; channel < signal.height(); ++channel) {
    const auto mean = static_cast<float>(means[channel % means.size()]);
    const auto deviation = static_cast<float>(deviations[channel % deviations.size()]);
    for (float& value : std::span(signal.at(channel), signal.width())) value = (value - mean) / deviation;
  }
}

/// Each list has one value, or one for each channel.
Transform normalize(const config::Place& place, std::vector<double> means, std::vector<double> deviations) {
  return [place, means = std::move(means), deviations = std::move(deviations)](SampleView sample,
                                                                               RandomStream* /*random*/) {
    check_per_channel(means, sample, place, "mean");
    check_per_channel(deviations, sample, place, "std");
    if (sample.input.shape().size() == 2) return normalize_rows(sample.input.image(), means, deviations);
    std::vector<float>& values = sample.input.image().values;
    // Several pixels' worth, so that the inner loop fills vectors.
    constexpr size_t pixels = 16;
    const size_t period = std::min(values.size(), pixels * sample.input.shape()[0]);
    std::vector<float> mean(period);
    std::vector<float> deviation(period);
    for (size_t i = 0; i < period; ++i) {
      mean[i] = static_cast<float>(means[i % means.size()]);
      deviation[i] = static_cast<float>(deviations[i % deviations.size()]);
    }
    for (size_t start = 0; start < values.size(); start += period) {
      const size_t count = std::min(period, values.size() - start);
      for (size_t i = 0; i < count; ++i) values[start + i] = (values[start + i] - mean[i]) / deviation[i];
    }
  };
}

}  // namespace

Normalization parse_normalization(const config::Section& keys) {
  return {keys.require("mean").numbers(), keys.require("std").numbers(config::positive)};
}

Transform parse_normalize(const config::Section& keys) {
  auto [means, deviations] = parse_normalization(keys);
  return normalize(keys.place(), std::move(means), std::move(deviations));
}

Transform parse_random_grayscale(const config::Section& keys) {
  return [place = keys.place(), p = keys.get("p").number(config::zero_to_one)](SampleView sample,
                                                                               RandomStream* random) {
    require_grey_or_rgb(sample, place);
    if (random != nullptr && random->uniform() < p) make_grey(sample.input.image());
  };
}

Transform parse_color_jitter(const config::Section& keys) {
  std::vector<Jitter> jitters;
  const auto add = [&](const char* key, void (*adjust)(Image&, float), double neutral,
                       config::Interval allowed) {
    const config::Value value = keys.get(key);
    const double spread = value.is_list() ? 0 : value.number({.low = 0, .high = allowed.high});
    const Span amount = value.is_list() ? Span::parse(value, allowed)
                                        : Span{std::max(neutral - spread, allowed.low), neutral + spread};
    if (amount.low != neutral || amount.high != neutral) jitters.push_back({adjust, amount});
  };
  add("brightness", adjust_brightness, 1, config::non_negative);
  add("contrast", adjust_contrast, 1, config::non_negative);
  add("saturation", adjust_saturation, 1, config::non_negative);
  add("hue", adjust_hue, 0, {.low = -0.5, .high = 0.5});
  return [jitters, place = keys.place()](SampleView sample, RandomStream* random) {
    require_grey_or_rgb(sample, place);
    if (random == nullptr) return;
    std::vector<Jitter> order = jitters;
    random->shuffle(order);
    for (const Jitter& jitter : order)
      jitter.adjust(sample.input.image(), static_cast<float>(jitter.amount.draw(*random)));
  };
}

}  // namespace trainer::data
