#include "optim/settings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "optim/layer_decay.hpp"

namespace trainer::optim {
namespace {

using kernels::Optimizer;

constexpr auto optimizer_types = std::to_array<config::Option<Optimizer>>({
    {"sgd", Optimizer::sgd},
    {"adam", Optimizer::adam},
    {"adamw", Optimizer::adamw},
    {"muon", Optimizer::adamw},
    {"rmsprop", Optimizer::rmsprop},
});

/// Parses torch.optim's keys. The optimizer gets a default for each missing key, but a param group does not.
Overrides parse_overrides(const config::Section& keys, Optimizer kind, bool has_muon, bool with_defaults) {
  const auto find = [&](const char* key) { return with_defaults ? keys.get(key) : keys.find(key); };
  const auto number = [&](const char* key, const config::Interval& allowed = config::non_negative) {
    const auto value = find(key);
    return value ? std::optional(value->number(allowed)) : std::nullopt;
  };
  const auto flag = [&](const char* key) {
    const auto value = find(key);
    return value ? std::optional(value->boolean()) : std::nullopt;
  };
  Overrides result{.lr = number("lr")};
  if (kind == Optimizer::sgd || has_muon) {
    result.momentum = number("momentum");
    if (!has_muon) result.dampening = number("dampening", {});
    result.nesterov = flag("nesterov");
  }
  if (kind == Optimizer::rmsprop) {
    result.alpha = number("alpha", config::zero_to_one);
    result.eps = number("eps");
    result.momentum = number("momentum");
    result.centered = flag("centered");
  } else if (kind != Optimizer::sgd) {
    if (const auto value = find("betas")) {
      result.beta1 = value->items(2)[0].number(config::below_one);
      result.beta2 = value->items(2)[1].number(config::below_one);
    }
    result.eps = number("eps");
    result.amsgrad = flag("amsgrad");
  }
  result.weight_decay = number("weight_decay");
  result.maximize = flag("maximize");
  return result;
}

std::optional<MuonSettings> parse_muon(const config::Section& keys) {
  if (!keys.require("type").is("muon")) return std::nullopt;
  MuonSettings settings{.steps = keys.get("ns_steps").integer(1, 99),
                        .matches_rms_of_adamw = keys.get("adjust_lr_fn").word() == "match_rms_adamw"};
  std::ranges::transform(keys.get("ns_coefficients").items(3), settings.coefficients.begin(),
                         [](const config::Value& value) { return static_cast<float>(value.number()); });
  return settings;
}

void apply(const Overrides& overrides, Parameter& parameter) {
  const auto take = [](const auto& given, auto& setting) { setting = given.value_or(setting); };
  kernels::Hyperparameters& settings = parameter.settings;
  take(overrides.lr, settings.lr);
  take(overrides.weight_decay, settings.weight_decay);
  take(overrides.maximize, settings.maximize);
  take(overrides.momentum, settings.momentum);
  take(overrides.dampening, settings.dampening);
  take(overrides.nesterov, settings.nesterov);
  take(overrides.beta1, settings.beta1);
  take(overrides.beta2, settings.beta2);
  take(overrides.eps, settings.eps);
  take(overrides.amsgrad, settings.amsgrad);
  take(overrides.alpha, settings.alpha);
  take(overrides.centered, settings.centered);
  if (parameter.weights.type.rank() == 2) take(overrides.muon, parameter.uses_muon);
  take(overrides.frozen_epochs, parameter.frozen_epochs);
}

bool picks(const Group& group, const Parameter& parameter) {
  const bool any_kind = !group.picks_norm && !group.picks_bias;
  const auto matches = [&](const Group::Pattern& pattern) {
    return matches_glob(pattern.glob, parameter.name);
  };
  return (any_kind || (group.picks_norm && parameter.is_norm) || (group.picks_bias && parameter.is_bias)) &&
         (group.patterns.empty() || std::any_of(group.patterns.begin(), group.patterns.end(), matches));
}

void check_pattern(const Group::Pattern& pattern, const Strings& names) {
  const auto matches_any = [&](const std::string& glob) {
    return std::any_of(names.begin(), names.end(),
                       [&](const std::string& name) { return matches_glob(glob, name); });
  };
  if (matches_any(pattern.glob)) return;
  const std::string whole_layer = pattern.glob + ".*";
  pattern.place.refuse(fmt::format("\"{}\" matches no parameter; {}", pattern.glob,
                                   matches_any(whole_layer) ? fmt::format("did you mean \"{}\"?", whole_layer)
                                                            : suggest(pattern.glob, names)));
}

}  // namespace

Settings::Settings(const config::Section& keys)
    : place_(keys.place()),
      kind_(keys.require("type").choice(optimizer_types).value),
      muon_(parse_muon(keys)),
      defaults_(parse_overrides(keys, kind_, muon_.has_value(), true)) {
  if (const auto decay = keys.find("layer_decay"))
    layer_decay_ = decay->number({.low = 0, .high = 1, .excludes_low = true});
  const auto groups = keys.find("param_groups");
  if (!groups) return;
  for (const config::Value& item : groups->items()) {
    Group group = parse_group(item.section());
    if (std::any_of(groups_.begin(), groups_.end(),
                    [&](const Group& other) { return other.name == group.name; })) {
      item.refuse(fmt::format("an earlier group is also named {}", group.name));
    }
    groups_.push_back(std::move(group));
  }
}

Group Settings::parse_group(const config::Section& keys) const {
  const auto name = keys.find("name");
  Group group{keys.place(), name ? name->text() : std::to_string(groups_.size())};
  if (const auto kinds = keys.find("kind")) {
    for (const config::Value& kind : kinds->items())
      (kind.word() == "norm" ? group.picks_norm : group.picks_bias) = true;
  }
  if (const auto match = keys.has("kind") ? keys.find("match") : keys.require("match", {"kind"})) {
    for (const config::Value& glob : match->items()) group.patterns.push_back({glob.text(), glob.place()});
  }
  if (group.patterns.empty() && !group.picks_norm && !group.picks_bias)
    keys.refuse("its match or kind is empty");

  keys.allow_one_of("lr", "lr_mult");
  keys.allow_one_of("frozen", "frozen_epochs");
  group.overrides = parse_overrides(keys, kind_, muon_.has_value(), false);
  if (const auto value = muon_ ? keys.find("muon") : std::nullopt) group.overrides.muon = value->boolean();
  if (const auto value = keys.find("lr_mult"))
    group.overrides.lr = lr() * value->number(config::non_negative);
  if (const auto value = keys.find("frozen")) group.overrides.frozen_epochs = value->boolean() ? forever : 0;
  if (const auto value = keys.find("frozen_epochs")) group.overrides.frozen_epochs = value->integer(0);
  return group;
}

void Settings::assign(std::vector<Parameter>& parameters) const {
  Strings names;
  for (Parameter& parameter : parameters) {
    names.push_back(parameter.name);
    parameter.uses_muon &= muon_.has_value();
    apply(defaults_, parameter);
  }
  for (const Group& group : groups_) {
    for (const Group::Pattern& pattern : group.patterns) check_pattern(pattern, names);
    bool picked_any = false;
    for (Parameter& parameter : parameters) {
      if (!picks(group, parameter)) continue;
      apply(group.overrides, parameter);
      parameter.groups.push_back(group.name);
      picked_any = true;
    }
    if (!picked_any) group.place.refuse("matches no parameter of its kind");
  }
  if (layer_decay_) decay_by_layer(*layer_decay_, parameters);
  for (const Parameter& parameter : parameters) {
    if (!muon_ && parameter.settings.nesterov &&
        (parameter.settings.momentum == 0 || parameter.settings.dampening != 0)) {
      place_.refuse(
          fmt::format("nesterov needs a momentum and no dampening, which {} does not have", parameter.name));
    }
  }
}

}  // namespace trainer::optim
