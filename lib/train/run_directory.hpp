#pragma once

#include <optional>

#include "train/checkpoint_folder.hpp"
#include "train/metrics_log.hpp"

namespace trainer::train {

/// The files of one run. Only the first rank has one.
class RunDirectory {
 public:
  /// Locks the directory if a run has used it, and changes nothing in it.
  explicit RunDirectory(Path path);

  const Path& path() const { return path_; }
  CheckpointFolder checkpoints() const { return CheckpointFolder(path_); }
  /// Refuses a directory in which a run would replace a file that no run wrote.
  void refuse_foreign_files() const;
  /// Whether starting a run here would replace any file.
  bool holds_run() const;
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
