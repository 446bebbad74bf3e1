#pragma once

#include <optional>

#include "train/checkpoint_folder.hpp"
#include "train/metrics_log.hpp"

namespace trainer::train {

/// The files of one run. Only the first rank has one.
class RunDirectory {
 public:
  /// Refuses a path at which no run could write. It changes nothing.
  explicit RunDirectory(Path path);

  /// Refuses a directory whose run is still going, and keeps others out of one that a run has used.
  void lock_if_used();

  const Path& path() const { return path_; }
  CheckpointFolder checkpoints() const { return CheckpointFolder(path_); }
  /// What a new run here would replace and may not, in words.
  std::optional<std::string> obstacle_to_new_run(bool overwrite) const;
  /// The resolved config of the run that was here, if one was.
  std::optional<Path> config_file() const;
  /// The summary, if the run here finished.
  std::optional<std::string> finished_summary() const;

  /// Leaves a config for a later launch to run with `--resume auto`, and gives its path.
  Path reserve(const std::string& config);

  /// These three are the first writes: they come after every check of the input.
  void start(const std::string& config);
  void resume(const std::string& config, const Checkpoint& checkpoint);
  void fork(const std::string& config, const Checkpoint& checkpoint);

  void append(const Row& row) { metrics_->append(row); }
  /// Puts the rows so far on disk; a checkpoint must never be ahead of them.
  void sync_metrics() { metrics_->sync(); }
  void write_evaluation(const Evaluation& evaluation) const;
  void write_summary(const std::string& json) const;
  Path write_profile(const std::string& json) const;

 private:
  void lock();
  void claim();
  void clear() const;
  void open(const std::string& config, const std::optional<Path>& source, const Progress& progress);

  Path path_;
  bool held_run_at_first_ = false;
  std::optional<OpenFile> lock_;
  std::optional<MetricsLog> metrics_;
};

/// Refuses a path at which no run could write. It changes nothing.
void check_output_dir(const Path& path);

/// The run directory that a checkpoint lies in. Any project can have a folder named checkpoints, so one that
/// holds somebody's own config.yaml or metrics is not taken for it.
std::optional<Path> home_of(const Checkpoint& checkpoint);

}  // namespace trainer::train
