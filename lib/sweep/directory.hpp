#pragma once

#include "run/output_directory.hpp"
#include "run/run_files.hpp"
#include "sweep/state.hpp"

namespace trainer::sweep {

/// The files of one sweep.
class Directory {
 public:
  /// Does not touch the file system.
  explicit Directory(Path path) : directory_(std::move(path)) {}

  /// The directory's current name, for messages and for other processes.
  Path name() const { return directory_.name(); }
  Path name_of_trial(size_t index) const { return name() / trials_folder / trial_name(index); }
  /// The `output_dir` of best.yaml. That run belongs to the user, so the sweep never touches it.
  Path name_of_best_run() const { return name() / "best"; }

  /// Paths for opening files. After `lock` they survive a rename of the directory, and are valid only in this
  /// process.
  Path trials() const { return directory_.path() / trials_folder; }
  Path trial(size_t index) const { return trials() / trial_name(index); }
  Path best_config() const { return directory_.path() / "best.yaml"; }
  /// Runs `work`, and puts the directory's name in its errors. Throws if the directory has been deleted.
  void use(const std::function<void()>& work) const { directory_.use(work); }

  bool holds_sweep() const { return exists(state_file()); }
  State read() const { return read_state(state_file()); }
  /// Refuses a path that cannot be written, or at which a sweep would replace a file that no sweep wrote.
  void check() const;

  /// Refuses a directory that a running sweep has locked. If that sweep was killed, waits for its trials to
  /// save.
  void lock();
  void clear() const;
  /// Writes sweep.json, results.csv and, if there are folds, folds.csv.
  void write(const State& state) const;

 private:
  static constexpr const char* trials_folder = "trials";

  Path state_file() const { return directory_.path() / run::run_files::sweep; }
  Path results_file() const { return directory_.path() / "results.csv"; }
  Path folds_file() const { return directory_.path() / "folds.csv"; }
  Path report_file() const { return directory_.path() / run::run_files::report; }

  run::OutputDirectory directory_;
  std::optional<OpenFile> trials_lock_;
};

}  // namespace trainer::sweep
