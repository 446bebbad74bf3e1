#pragma once

#include "sweep/state.hpp"

namespace trainer::sweep {

inline bool is_fold_key(const std::string& key) { return key == "data.val.fold" || key == "data.test.fold"; }

/// The trials that differ only in their fold, and have finished with a score.
struct CrossValidation {
  Strings values;  ///< Of the other parameters.
  std::vector<size_t> trials;
  double mean = 0;
  double deviation = 0;  ///< As scikit-learn's std_test_score.
};

/// Those with the most folds come first, and among them the best mean. Empty unless the sweep varies a fold.
std::vector<CrossValidation> cross_validations(const State& state);

}  // namespace trainer::sweep
