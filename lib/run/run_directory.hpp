#pragma once

#include <optional>

#include "run/evaluation_record.hpp"
#include "run/generated_text.hpp"
#include "run/metrics_log.hpp"
#include "run/output_directory.hpp"
#include "run/summary.hpp"
#include "state/checkpoint_folder.hpp"

namespace trainer::run {

/// The files of one run. Only rank 0 has this object.
class RunDirectory {
 public:
  /// Refuses a path that is not writable. Does not change anything.
  explicit RunDirectory(Path path);

  /// Call this if the launch will write. Refuses an unsuitable file system, and a directory that another run
  /// is using. If the directory already holds a run, locks it.
  void lock_if_used();

  /// The directory's current name.
  Path path() const { return directory_.name(); }
  /// For reading.
  state::CheckpointFolder checkpoints() const { return state::CheckpointFolder(path()); }
  /// The reason why a new run may not start here, if there is one.
  std::optional<std::string> obstacle_to_new_run(bool overwrite) const;
  /// The resolved config of the run that was here, if one was.
  std::optional<Path> config_file() const;
  /// The summary, if the run here finished.
  std::optional<std::string> finished_summary() const;

  /// Writes only the config, for a later launch to run with `--resume auto`.
  void reserve(const std::string& config);

  /// Nothing is written before one of these three is called, so call them after all input has been checked.
  void start(const std::string& config);
  void resume(const std::string& config, const state::Checkpoint& checkpoint);
  /// `source` is the run directory that contains the checkpoint, if there is one.
  void fork(const std::string& config, const state::Checkpoint& checkpoint,
            const std::optional<OutputDirectory>& source);

  /// These throw if the directory has been deleted.
  void append(const state::Row& row);
  void append(const GeneratedText& sample) const;
  /// Flushes the metrics to disk. Call it before saving, so that a checkpoint is never ahead of the metrics.
  void sync_metrics();
  /// As in `CheckpointFolder`.
  Path save(const formats::TensorSource& tensors, const state::RunMetadata& run_metadata,
            const state::TrainerState& state, std::optional<int64_t> keep) const;
  void save_as_best(const formats::TensorSource& tensors, const state::RunMetadata& run_metadata,
                    const state::TrainerState& state) const;
  void write_evaluation(const EvaluationRecord& evaluation) const;
  void write_summary(const std::string& json) const;
  Path write_profile(const std::string& json) const;

 private:
  Path file(const char* name) const { return directory_.path() / name; }
  state::CheckpointFolder held_checkpoints() const { return state::CheckpointFolder(directory_.path()); }
  void write(const char* name, const std::vector<std::string_view>& pieces) const;
  void lock();
  void claim();
  void clear() const;
  void open(const std::string& config, const std::optional<Path>& source, const state::TrainerState& state);

  OutputDirectory directory_;
  bool held_run_at_first_ = false;
  std::optional<MetricsLog> metrics_;
};

/// The run directory that contains a checkpoint. Any project can have a folder named checkpoints, so a
/// directory with a user's own config.yaml or metrics does not count.
std::optional<Path> home_of(const state::Checkpoint& checkpoint);

}  // namespace trainer::run
