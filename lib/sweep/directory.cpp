#include "sweep/directory.hpp"

#include <thread>

#include "base/error.hpp"
#include "base/log.hpp"
#include "run/file_system_check.hpp"
#include "sweep/results.hpp"

namespace trainer::sweep {

namespace fs = std::filesystem;

void Directory::check() const {
  run::check_output_dir(name());
  if (holds_sweep()) return;
  if (exists(directory_.path() / run::run_files::metrics))
    refuse("{} holds a run; give the sweep another output_dir", name().string());
  for (const Path& file : {trials(), results_file(), folds_file(), best_config(), report_file()}) {
    if (exists(file)) refuse("{} was not written by a sweep; choose another output_dir", file.string());
  }
}

void Directory::lock() {
  run::check_file_system(name(), run::Writes::appends_too);
  if (!directory_.try_lock(".sweep.lock", run::run_files::sweep))
    refuse("{} is in use by a sweep that is still going", name().string());
  use([&] { trials_lock_.emplace(directory_.path() / ".trials.lock"); });
  if (!trials_lock_->try_lock()) log::info("waiting for the trials of an earlier launch to stop");
  while (!trials_lock_->try_lock()) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  trials_lock_->pass_on_to_children();
}

// Delete sweep.json last, because it is what identifies the other files as a sweep's.
void Directory::clear() const {
  if (exists(name_of_best_run()))
    log::warning("{} is from an earlier sweep, and stays", name_of_best_run().string());
  for (const Path& file : {trials(), results_file(), folds_file(), best_config(), report_file(),
                           directory_.path() / run::run_files::mlflow, state_file()})
    fs::remove_all(file);
}

void Directory::write(const State& state) const {
  use([&] {
    write_atomically(state_file(), {to_json(state)});
    write_atomically(results_file(), {results_csv(state)});
    if (const std::string folds = folds_csv(state); !folds.empty()) write_atomically(folds_file(), {folds});
  });
}

}  // namespace trainer::sweep
