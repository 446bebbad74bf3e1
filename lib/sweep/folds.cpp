#include "sweep/folds.hpp"

#include <algorithm>
#include <map>

namespace trainer::sweep {

std::vector<CrossValidation> cross_validations(const State& state) {
  if (std::ranges::none_of(state.columns, is_fold_key, &State::Column::key)) return {};
  std::map<Strings, std::vector<size_t>> by_setting;
  for (size_t index = 0; index < state.trials.size(); ++index) {
    const Trial& trial = state.trials[index];
    Strings values;
    for (size_t i = 0; i < state.columns.size(); ++i) {
      if (!is_fold_key(state.columns[i].key)) values.push_back(trial.values[i]);
    }
    if (trial.status == Trial::Status::finished && !std::isnan(trial.score))
      by_setting[values].push_back(index);
  }
  std::vector<CrossValidation> all;
  for (const auto& [values, trials] : by_setting) {
    CrossValidation& one = all.emplace_back(CrossValidation{values, trials});
    const auto count = static_cast<double>(trials.size());
    for (const size_t index : trials) one.mean += state.trials[index].score / count;
    for (const size_t index : trials)
      one.deviation += std::pow(state.trials[index].score - one.mean, 2) / count;
    one.deviation = std::sqrt(one.deviation);
  }
  std::ranges::stable_sort(all, {}, [&](const CrossValidation& one) {
    return std::pair(-std::ssize(one.trials), state.cost_of(one.mean));
  });
  return all;
}

}  // namespace trainer::sweep
