#include <algorithm>
#include <map>

#include "report/history.hpp"
#include "report/page.hpp"
#include "report/report.hpp"
#include "sweep/directory.hpp"
#include "sweep/folds.hpp"
#include "sweep/results.hpp"

namespace trainer::report {
namespace {

using sweep::State;
using sweep::Trial;

std::string status_of(const State& state, const Trial& trial) {
  return trial.status == Trial::Status::pruned && !state.is_complete ? "waiting" : name_of(trial.status);
}

/// sweep.json learns how far a trial has come only when that ends or pauses.
void catch_up_with_unfinished(const sweep::Directory& directory, State& state) {
  for (size_t index = 0; index < state.trials.size(); ++index) {
    Trial& trial = state.trials[index];
    if (trial.status != Trial::Status::unfinished) continue;
    History history(directory.trial(index));
    trial.epochs = history.epochs;
    // An epoch's mean training loss is in no row.
    for (const Sample& sample :
         state.metric.starts_with("train.") ? std::vector<Sample>() : history.samples_of(state.metric)) {
      if (state.cost_of(sample.y) < state.cost_of(trial.score)) trial.score = sample.y;
    }
  }
}

std::string label_of(const State& state, size_t index) {
  const Trial& trial = state.trials[index];
  Strings parts{fmt::format("trial {} ({})", sweep::trial_name(index), status_of(state, trial))};
  for (size_t i = 0; i < state.columns.size(); ++i)
    parts.push_back(state.columns[i].key + " " + trial.values[i]);
  return join(parts, "\n");
}

Curve curve_of(History& history, const std::string& metric, double steps_per_unit) {
  constexpr size_t most_points = 100;
  std::vector<Sample> samples = history.samples_of(metric);
  for (Sample& sample : samples) sample.x /= steps_per_unit;
  return Curve(samples, most_points);
}

std::vector<size_t> ranked_then_unfinished(const State& state) {
  std::vector<size_t> order = state.ranking();
  for (size_t index = 0; index < state.trials.size(); ++index) {
    if (state.trials[index].status == Trial::Status::unfinished) order.push_back(index);
  }
  return order;
}

/// The x axis counts epochs if any trial has more than one, since trials can differ in batch size.
Html curve_plots(const sweep::Directory& directory, const State& state) {
  constexpr size_t leaders = 5;
  const bool by_epoch = std::any_of(state.trials.begin(), state.trials.end(),
                                    [](const Trial& trial) { return trial.epochs > 1; });
  std::vector<Plot> plots;
  for (const std::string& metric : Strings{state.metric, "val.loss", "train.loss"}) {
    if (plots.empty() || metric != state.metric)
      plots.push_back(
          {metric, by_epoch ? "epoch" : "step", Axis(Axis::Kind::whole), Axis(Axis::Kind::automatic)});
  }
  const std::vector<size_t> order = ranked_then_unfinished(state);
  for (size_t place = 0; place < order.size(); ++place) {
    History history(directory.trial(order[place]));
    const bool is_lost = state.trials[order[place]].has_failed();
    // The length of its epoch is unknown, so its steps cannot be converted.
    if (by_epoch && is_lost && history.epochs <= 1) continue;
    const bool leads = place < leaders && !is_lost;
    for (Plot& plot : plots) {
      plot.x.include(0);
      plot.series.push_back({label_of(state, order[place]),
                             curve_of(history, plot.title, by_epoch ? history.steps_per_epoch : 1),
                             Series::Mark::line, leads ? std::optional(place) : std::nullopt,
                             leads ? sweep::trial_name(order[place]) : "", !is_lost || place == 0});
    }
  }
  Html drawn;
  for (Plot& plot : plots) drawn += draw(std::move(plot));
  return grid(drawn);
}

Html parameter_plot(const State& state, size_t column) {
  const auto& [key, scale] = state.columns[column];
  std::map<double, std::string> choices;
  for (const Trial& trial : state.trials) choices[trial.point[column]] = trial.values[column];
  Strings categories;
  for (const auto& [value, text] : choices) categories.push_back(text);
  const bool is_choice = scale == sweep::Scale::choice;
  const Axis::Kind kind = scale == sweep::Scale::log_uniform ? Axis::Kind::logarithmic
                          : scale == sweep::Scale::integer   ? Axis::Kind::whole
                                                             : Axis::Kind::linear;
  Plot plot{state.metric, key, is_choice ? Axis(categories) : Axis(kind), Axis(Axis::Kind::automatic)};
  const std::optional<size_t> best = state.best();
  for (const size_t index : ranked_then_unfinished(state)) {
    const Trial& trial = state.trials[index];
    if (trial.has_failed()) continue;
    const double value = trial.point[column];
    const double x =
        is_choice ? static_cast<double>(std::distance(choices.begin(), choices.find(value))) : value;
    const bool is_partial = trial.status != Trial::Status::finished;
    plot.series.push_back({label_of(state, index), Curve({{x, trial.score}}),
                           is_partial ? Series::Mark::rings : Series::Mark::dots,
                           is_partial ? std::nullopt : std::optional<size_t>(index == best ? 0 : 1),
                           index == best ? "best" : status_of(state, trial)});
  }
  return draw(std::move(plot));
}

Html ranking_table(const State& state) {
  std::vector<Strings> rows{sweep::ranked_rows(state)[0]};
  for (const size_t index : ranked_then_unfinished(state)) {
    const Trial& trial = state.trials[index];
    Strings& row = rows.emplace_back(
        Strings{sweep::trial_name(index), status_of(state, trial), std::to_string(trial.epochs)});
    row.insert(row.end(), trial.values.begin(), trial.values.end());
    row.push_back(sweep::format_score(trial.score));
  }
  return table(rows);
}

std::vector<Headline> headlines(const State& state) {
  std::vector<Headline> facts;
  if (!state.is_complete) facts.push_back({"status", "unfinished"});
  const std::string so_far = state.is_complete ? "" : " so far";
  if (const auto settings = cross_validations(state); !settings.empty()) {
    facts.push_back({fmt::format("best mean {}{}", state.metric, so_far),
                     fmt::format("{:#.4g} ± {:#.2g}", settings[0].mean, settings[0].deviation)});
  } else if (const auto best = state.best()) {
    facts.insert(facts.end(),
                 {{"best " + state.metric + so_far, sweep::format_score(state.trials[*best].score)},
                  {"best trial" + so_far, sweep::trial_name(*best)}});
  }
  std::map<std::string, int64_t> counts;
  int64_t epochs = 0;
  for (const Trial& trial : state.trials) {
    ++counts[status_of(state, trial)];
    epochs += trial.epochs;
  }
  for (const auto& [status, count] : counts) facts.push_back({status, std::to_string(count)});
  facts.push_back({"epochs in all", std::to_string(epochs)});
  return facts;
}

}  // namespace

Html sweep_page(const Path& directory) {
  const sweep::Directory files(directory);
  State state = files.read();
  catch_up_with_unfinished(files, state);
  Html parameters;
  for (size_t column = 0; column < state.columns.size(); ++column)
    parameters += parameter_plot(state, column);
  Html body = section("Curves", curve_plots(files, state));
  body += section("Parameters", grid(parameters));
  body += section("Cross-validation", table(sweep::fold_rows(state)));
  body += section("Ranking", ranking_table(state));
  body += section("Config, with the first trial's values", listing(state.definition));
  return page(canonical(directory).filename(), headlines(state), body);
}

}  // namespace trainer::report
