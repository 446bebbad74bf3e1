#pragma once

#include <atomic>
#include <future>

#include "base/stopwatch.hpp"
#include "train/course.hpp"
#include "train/run_directory.hpp"

namespace trainer::train {

/// Writes a run down: log lines, metrics, checkpoints and the summary. Every rank calls it, and the first,
/// which has the directory, does the writing.
class Recorder {
 public:
  Recorder(Job& job, const Course& course, comm::Communicator& world, RunDirectory* directory,
           Lineage lineage)
      : job_(job), course_(course), world_(world), directory_(directory), lineage_(std::move(lineage)) {}

  /// `seconds` is how long the update took. Its row is written if it is due, or out of the ordinary.
  void record_update(Row row, double seconds);
  /// How long the ranks waited for data, on average.
  void record_wait(double seconds) { wait_since_line_ += seconds; }
  void record_evaluation(const Row& row);

  /// Whether `checkpoint.every_minutes` have passed, on the rank that saves.
  bool save_is_overdue() const;
  bool save_has_failed() const { return save_failed_; }
  /// Collective. It only takes a copy of the state, which is written in the background. False, with nothing
  /// written, if the state is not finite.
  bool save(const Progress& progress, bool only_as_best);
  /// Collective: waits for the checkpoint that is being written, and throws if that failed.
  void finish_saving();
  /// Collective.
  void finish(std::string_view status, const Progress& progress, const std::optional<Row>& test);

 private:
  void write(const formats::NamedTensors& tensors, const Progress& progress, bool only_as_best);

  Job& job_;
  const Course& course_;
  comm::Communicator& world_;
  RunDirectory* directory_;
  Lineage lineage_;
  Stopwatch since_start_;
  Stopwatch since_save_;
  int64_t updates_since_start_ = 0;
  int64_t samples_since_line_ = 0;
  double seconds_since_line_ = 0;
  double wait_since_line_ = 0;
  std::atomic<bool> save_failed_ = false;
  std::future<void> saving_;  ///< Last, so that it ends before what it uses.
};

}  // namespace trainer::train
