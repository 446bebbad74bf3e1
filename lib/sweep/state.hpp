#pragma once

#include <cmath>

#include "formats/data_version.hpp"
#include "sweep/space.hpp"

namespace trainer::sweep {

inline constexpr int state_format_version = 1;

struct Trial {
  /// An unfinished trial is running or was stopped. A pruned one waits at a rung, and may yet be promoted.
  enum class Status { unfinished, pruned, finished, diverged, failed };

  Point point;
  Strings values;  ///< The point, as text.
  Status status = Status::unfinished;
  double score = NAN;         ///< Its best value so far; NaN if it failed or diverged.
  std::vector<double> rungs;  ///< Its score at each rung that it has reached.
  int64_t epochs = 0;
  int ranks = 1;
  int threads = 1;

  bool has_failed() const { return status == Status::diverged || status == Status::failed; }
};

std::string name_of(Trial::Status status);
/// The zero-padded index, such as "007".
std::string trial_name(size_t index);

/// The content of sweep.json: everything needed to resume a sweep or to report on it.
struct State {
  struct Column {
    std::string key;
    Scale scale = Scale::choice;
  };

  std::string definition;  ///< The first trial's resolved config, with the sweep block.
  int first_ranks = 1;     ///< The first launch's ranks, which `gradient_accumulation` is multiplied by.
  std::string metric;
  bool maximize = false;
  formats::DataVersion data_version = formats::DataVersion::latest;  ///< The same for all trials.
  std::vector<Column> columns;
  std::vector<Trial> trials;
  bool is_complete = false;  ///< Until then, a pruned trial may yet be promoted.

  /// Lower is better; infinite for NaN.
  double cost_of(double score) const { return std::isnan(score) ? INFINITY : maximize ? -score : score; }
  /// All but the unfinished trials, best first.
  std::vector<size_t> ranking() const;
  /// The best of the trials that finished with a score. With folds it is one of the setting with the best
  /// mean.
  std::optional<size_t> best() const;
};

std::string to_json(const State& state);
State read_state(const Path& file);

}  // namespace trainer::sweep
