#pragma once

#include "base/progress_bar.hpp"
#include "train/training_plan.hpp"

namespace trainer::train {

/// Shows the progress of training: as a progress bar, and as lines of the log.
class ProgressReporter {
 public:
  ProgressReporter(const TrainingPlan& plan, std::optional<int64_t> epochs) : plan_(plan), epochs_(epochs) {}

  /// `seconds` is how long the update took.
  void add_update(const state::Row& row, int64_t tokens, double seconds);
  /// How long the ranks waited for data, on average.
  void add_wait(double seconds);
  /// Puts its score on the bar: the monitored one, or else the loss.
  void show_validation(const state::Row& row);
  /// Its speed is the mean since the previous line.
  void log_line(const state::Row& row);
  /// Removes the bar, and returns the seconds since the start.
  double finish();

 private:
  struct Span {
    double samples = 0;
    double seconds = 0;
    double waited = 0;
    double tokens = 0;

    std::string speed() const;
    /// The part of the time that was spent waiting for data, if it is large.
    std::optional<std::string> waiting() const;
  };

  Status status(const state::Row& row);

  const TrainingPlan& plan_;
  std::optional<int64_t> epochs_;
  ProgressBar bar_;
  int64_t updates_ = 0;
  std::optional<Status::Field> validation_;
  Span since_line_;
  Span recent_;
};

}  // namespace trainer::train
