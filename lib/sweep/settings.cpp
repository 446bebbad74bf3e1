#include "sweep/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sweep/folds.hpp"

namespace trainer::sweep {
namespace {

constexpr int64_t max_trials = 10'000;

double count_points(const Space& space) {
  double points = 1;
  for (const Parameter& parameter : space)
    points *= parameter.is_discrete() ? static_cast<double>(parameter.count()) : INFINITY;
  return points;
}

int64_t grid_size(const Space& space, const config::Section& keys) {
  for (const Parameter& parameter : space) {
    const config::Place place{parameter.origin, "sweep.parameters." + parameter.key};
    if (!parameter.is_discrete())
      place.refuse("a grid needs a list of values; or set sweep.method to random or tpe");
  }
  if (count_points(space) > max_trials)
    keys.refuse(fmt::format("the grid is over the limit of {} trials", max_trials));
  return static_cast<int64_t>(count_points(space));
}

Search parse_search(const config::Section& keys, int64_t seed) {
  Search search{parse_space(keys.get("parameters"))};
  search.method = static_cast<Method>(keys.get("method").choice({"grid", "random", "tpe"}));
  if (search.method == Method::grid) {
    search.trials = grid_size(search.space, keys);
    if (keys.has("trials"))
      keys.require("trials").refuse("a grid runs every combination; unset this, or set sweep.method");
  } else {
    const auto asked = static_cast<double>(keys.require("trials").integer(1, max_trials));
    search.trials = static_cast<int64_t>(std::min(asked, count_points(search.space)));
    search.seed = keys.get_or("seed", std::to_string(seed)).integer(0, INT64_MAX);
  }
  search.random_trials = search.trials;
  if (search.method == Method::tpe) {
    const auto given = keys.find("random_trials");
    search.random_trials =
        std::min(search.trials, given ? given->integer(1) : std::clamp<int64_t>(search.trials / 3, 2, 10));
  }
  return search;
}

Pruner parse_pruner(const config::Section& keys) {
  keys.get("type").word();
  return {keys.place(), keys.get("grace_epochs").integer(1), keys.get("reduction_factor").integer(2)};
}

}  // namespace

SweepSettings parse_settings(const config::Section& keys, int64_t seed) {
  SweepSettings settings{parse_search(keys, seed), optim::Monitor(keys, "", "metric")};
  if (const auto pruner = keys.find("pruner")) settings.pruner = parse_pruner(pruner->section());
  const bool has_folds = std::ranges::any_of(settings.search.space, is_fold_key, &Parameter::key);
  if (has_folds && (settings.pruner || settings.search.method != Method::grid))
    keys.refuse("a mean over folds needs every fold of every setting, so it takes a grid, and no pruner");
  return settings;
}

}  // namespace trainer::sweep
