#pragma once

#include "run/mlflow_run.hpp"
#include "run/run_directory.hpp"
#include "train/progress_reporter.hpp"

namespace trainer::train {

/// Writes a run's log lines, metrics and summary. Every rank calls it. Only the first has a directory, and
/// does the writing.
class RunLogger {
 public:
  RunLogger(engine::Job& job, const TrainingPlan& plan, comm::Communicator& world,
            run::RunDirectory* directory);

  /// A row is written every `log.every_steps`, and for an update that was skipped.
  bool is_due(const state::Row& row) const {
    return row.step % job_.settings().log.every_steps == 0 || row.skipped;
  }
  /// `seconds` is how long the update took. The last update also gets a row.
  void record_update(state::Row row, int64_t tokens, double seconds);
  /// Collective: logs the continuations of `log.samples`.
  void record_samples(int64_t step) const;
  /// How long the ranks waited for data, on average.
  void record_wait(double seconds) { reporter_.add_wait(seconds); }
  void record_evaluation(run::EvaluationRecord evaluation, Strings warnings);
  /// For the progress bar.
  void show_validation(const state::Row& row) { reporter_.show_validation(row); }
  void record_early_stop(const state::TrainerState& state) const;
  void record_divergence(std::string_view what_is_not_finite, int64_t step) const;

  /// Writes the latest evaluation to val.json or test.json. Validation can be frequent, so this is left until
  /// a checkpoint is saved, or the run ends.
  void flush_evaluation();
  /// Collective.
  void finish(const run::Summary& summary);

 private:
  void append(const state::Row& row);

  engine::Job& job_;
  const TrainingPlan& plan_;
  comm::Communicator& world_;
  run::RunDirectory* directory_;
  ProgressReporter reporter_;
  std::optional<run::MlflowRun> mlflow_;
  std::optional<run::EvaluationRecord> unwritten_;
  /// Those of each split's latest evaluation. They are shown only at the end, since early results are often
  /// poor.
  std::map<std::string, Strings> warnings_;
};

}  // namespace trainer::train
