#include "sweep/results.hpp"

#include <fmt/format.h>

#include "formats/csv.hpp"
#include "sweep/folds.hpp"

namespace trainer::sweep {
namespace {

Strings row_of(Strings start, const Strings& parameters, const std::string& metric) {
  start.insert(start.end(), parameters.begin(), parameters.end());
  start.push_back(metric);
  return start;
}

Strings keys_of(const State& state) {
  Strings keys;
  for (const State::Column& column : state.columns) keys.push_back(column.key);
  return keys;
}

std::string csv_line(Strings cells) { return formats::csv_row(std::move(cells)) + "\n"; }

std::vector<Strings> fold_rows_with(const State& state, std::string (*format)(double)) {
  std::vector<Strings> rows;
  for (const CrossValidation& setting : cross_validations(state)) {
    Strings& row = rows.emplace_back(setting.values);
    row.insert(row.end(),
               {std::to_string(setting.trials.size()), format(setting.mean), format(setting.deviation)});
  }
  if (rows.empty()) return rows;
  Strings heading = keys_of(state);
  std::erase_if(heading, is_fold_key);
  heading.insert(heading.end(), {"folds", "mean " + state.metric, "std"});
  rows.insert(rows.begin(), heading);
  return rows;
}

}  // namespace

std::string format_score(double score) { return std::isnan(score) ? "" : fmt::format("{:#.4g}", score); }

std::vector<Strings> ranked_rows(const State& state) {
  std::vector<Strings> rows{row_of({"trial", "status", "epochs"}, keys_of(state), state.metric)};
  for (const size_t index : state.ranking()) {
    const Trial& trial = state.trials[index];
    rows.push_back(row_of({trial_name(index), name_of(trial.status), std::to_string(trial.epochs)},
                          trial.values, format_score(trial.score)));
  }
  return rows;
}

std::string results_csv(const State& state) {
  std::string csv = csv_line(row_of({"trial", "status"}, keys_of(state), state.metric));
  for (const size_t index : state.ranking()) {
    const Trial& trial = state.trials[index];
    csv += csv_line(row_of({trial_name(index), name_of(trial.status)}, trial.values,
                           std::isnan(trial.score) ? "" : fmt::format("{}", trial.score)));
  }
  return csv;
}

std::vector<Strings> fold_rows(const State& state) { return fold_rows_with(state, format_score); }

std::string folds_csv(const State& state) {
  std::string csv;
  for (Strings& row : fold_rows_with(state, [](double score) { return fmt::format("{}", score); }))
    csv += csv_line(std::move(row));
  return csv;
}

}  // namespace trainer::sweep
