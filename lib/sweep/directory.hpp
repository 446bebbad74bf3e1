#pragma once

#include "sweep/state.hpp"
#include "train/run_files.hpp"

namespace trainer::sweep {

/// The files of one sweep.
class Directory {
 public:
  /// Changes nothing.
  explicit Directory(Path path) : path_(std::move(path)) {}

  const Path& path() const { return path_; }
  Path trials() const { return path_ / "trials"; }
  Path trial(size_t index) const { return trials() / trial_name(index); }
  Path best_config() const { return path_ / "best.yaml"; }
  /// Where that config runs. It is the user's run, not the sweep's.
  Path best_run() const { return path_ / "best"; }
  bool holds_sweep() const { return exists(state_file()); }
  State read() const { return read_state(state_file()); }
  /// Refuses a path that cannot be written, or at which a sweep would replace a file that no sweep wrote.
  void check() const;

  /// Refuses a directory that a live sweep holds. The trials of one that was killed get time to save.
  void lock();
  void clear() const;
  /// The state, and results.csv.
  void write(const State& state) const;

 private:
  Path state_file() const { return path_ / train::run_files::sweep; }
  Path results_file() const { return path_ / "results.csv"; }

  Path path_;
  std::optional<OpenFile> lock_;
  std::optional<OpenFile> trials_lock_;
};

}  // namespace trainer::sweep
