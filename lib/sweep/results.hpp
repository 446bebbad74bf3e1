#pragma once

#include "sweep/state.hpp"

namespace trainer::sweep {

/// For people; empty for NaN.
std::string format_score(double score);

/// The ranking for people, under a row of headings.
std::vector<Strings> ranked_rows(const State& state);
std::string results_csv(const State& state);

}  // namespace trainer::sweep
