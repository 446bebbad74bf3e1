#include "optim/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace trainer::optim {
namespace {

using config::Section;
using Curve = Schedule::Curve;
using Duration = Schedule::Duration;

Duration parse_duration(const config::Value& value, bool in_epochs) {
  return {in_epochs ? value.number({.low = 0, .high = config::Value::default_max})
                    : static_cast<double>(value.integer(0)),
          in_epochs};
}

Curve flat(const Section& /*keys*/) {
  return [](const Moment& /*moment*/, double /*progress*/) { return 1.0; };
}

template <class Decay>
Curve with_floor(const Section& keys, Decay decay) {
  return [decay, floor = keys.get("min_factor").number(config::zero_to_one)](
             const Moment& /*moment*/, double progress) { return floor + (1 - floor) * decay(progress); };
}

Curve cosine(const Section& keys) {
  return with_floor(keys, [](double p) { return (1 + std::cos(std::numbers::pi * p)) / 2; });
}

Curve linear(const Section& keys) {
  return with_floor(keys, [](double p) { return 1 - p; });
}

Curve poly(const Section& keys) {
  return with_floor(keys, [power = keys.get("power").number(config::positive)](double p) {
    return std::pow(1 - p, power);
  });
}

/// Warm-up, stable, decay.
Curve wsd(const Section& keys) {
  const double fraction = keys.get("decay_fraction").number({.low = 0, .high = 1, .excludes_low = true});
  const std::string type = keys.get("decay_type").word();
  const Curve decay = type == "cosine"   ? cosine(keys)
                      : type == "linear" ? linear(keys)
                                         : with_floor(keys, [](double p) { return 1 - std::sqrt(p); });
  return [fraction, decay](const Moment& moment, double progress) {
    const double length = std::max(1.0, std::round(fraction * static_cast<double>(moment.total_updates)));
    const auto left = static_cast<double>(moment.total_updates - moment.update);
    // `progress` is the smaller only if the warm-up reaches into the decay, which then starts after it.
    return decay(moment, std::clamp(1 - left / length, 0.0, progress));
  };
}

Curve multistep(const Section& keys) {
  keys.require_one_of("milestone_steps", "milestone_epochs");
  const bool in_epochs = keys.has("milestone_epochs");
  std::vector<Duration> milestones;
  for (const config::Value& item : keys.require(in_epochs ? "milestone_epochs" : "milestone_steps").items()) {
    milestones.push_back(parse_duration(item, in_epochs));
  }
  return [milestones, gamma = keys.get("gamma").number(config::non_negative)](const Moment& moment,
                                                                              double /*progress*/) {
    const auto passed = [&](const Duration& milestone) { return milestone.updates(moment) <= moment.update; };
    return std::pow(gamma, std::count_if(milestones.begin(), milestones.end(), passed));
  };
}

Curve piecewise(const Section& keys) {
  struct Point {
    double fraction;
    double factor;
  };
  std::vector<Point> points;
  const config::Value list = keys.require("points");
  for (const config::Value& item : list.items()) {
    const Point point{item.items(2)[0].number(config::zero_to_one),
                      item.items(2)[1].number(config::non_negative)};
    if (!points.empty() && point.fraction < points.back().fraction)
      item.refuse("the fractions must not decrease");
    points.push_back(point);
  }
  if (points.empty()) list.refuse("must not be empty");
  return [points](const Moment& moment, double /*progress*/) {
    const double done = static_cast<double>(moment.update) / static_cast<double>(moment.total_updates);
    const auto next =
        std::find_if(points.begin(), points.end(), [&](const Point& point) { return point.fraction > done; });
    if (next == points.begin()) return next->factor;
    const Point& last = *std::prev(next);
    if (next == points.end()) return last.factor;
    return std::lerp(last.factor, next->factor, (done - last.fraction) / (next->fraction - last.fraction));
  };
}

constexpr auto schedule_types = std::to_array<config::Option<Curve (*)(const Section&)>>({
    {"constant", flat},
    {"cosine", cosine},
    {"linear", linear},
    {"poly", poly},
    {"wsd", wsd},
    {"multistep", multistep},
    {"piecewise", piecewise},
    {"plateau", flat},
});

}  // namespace

int64_t Duration::updates(const Moment& moment) const {
  return std::llround(amount * static_cast<double>(in_epochs ? moment.updates_per_epoch : 1));
}

Schedule::Schedule(const Section& keys, double base_lr) {
  const auto type = keys.get("type").choice(schedule_types);
  curve_ = type.value(keys);
  if (type.name == "plateau") plateau_.emplace(keys, base_lr);
  keys.allow_one_of("warmup_steps", "warmup_epochs");
  if (const auto steps = keys.find("warmup_steps")) warmup_ = parse_duration(*steps, false);
  if (const auto epochs = keys.find("warmup_epochs")) warmup_ = parse_duration(*epochs, true);
}

double Schedule::factor(const Moment& moment) const {
  const int64_t warmup = warmup_.updates(moment);
  if (moment.update < warmup) return static_cast<double>(moment.update + 1) / static_cast<double>(warmup);
  return curve_(moment, static_cast<double>(moment.update - warmup) /
                            static_cast<double>(moment.total_updates - warmup));
}

}  // namespace trainer::optim
