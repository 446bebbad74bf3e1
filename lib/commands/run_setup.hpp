#pragma once

#include <optional>

#include "commands/commands.hpp"
#include "run/resolved_config.hpp"
#include "run/run_directory.hpp"

namespace trainer::commands {

/// What a `train` command line means: which settings hold, and where the run starts from and goes.
/// Making one changes no file.
class RunSetup {
 public:
  RunSetup(const TrainRequest& request, int ranks);

  const run::ResolvedConfig& configured() const { return *configured_; }
  const state::RunMetadata& run_metadata() const { return run_metadata_; }
  const std::optional<state::Checkpoint>& checkpoint() const { return checkpoint_; }
  /// Set if `--resume auto` finds nothing left to do.
  const std::optional<std::string>& finished_summary() const { return finished_summary_; }

  /// Makes the run directory ready, and lets go of the checkpoint. The config records `batch_size` in place
  /// of `auto`.
  run::RunDirectory& begin(int64_t batch_size);

 private:
  void start_new(run::ResolvedConfig configured);
  void resume_automatically();
  void resume_from(const Path& path);
  void warn_of_ignored_config() const;
  void open_directory(const Path& path);
  void open_for_new_run();
  config::Node tree_from_files() const;

  const TrainRequest& request_;
  int ranks_;
  std::optional<run::ResolvedConfig> configured_;
  state::RunMetadata run_metadata_;
  std::optional<state::Checkpoint> checkpoint_;
  bool forks_ = false;
  std::optional<run::OutputDirectory> forked_run_;
  std::optional<run::RunDirectory> directory_;
  std::optional<std::string> finished_summary_;
};

}  // namespace trainer::commands
