#pragma once

#include "sweep/state.hpp"

namespace trainer::sweep {

/// Formats a score for display. NaN gives an empty string.
std::string format_score(double score);

/// A header row, and a row for each ranked trial, formatted for display.
std::vector<Strings> ranked_rows(const State& state);
std::string results_csv(const State& state);

/// A heading, and the mean and spread of each setting over its folds. Empty if there are no folds.
std::vector<Strings> fold_rows(const State& state);
std::string folds_csv(const State& state);

}  // namespace trainer::sweep
