#include "sweep/directory.hpp"

#include <thread>

#include "base/log.hpp"
#include "sweep/results.hpp"
#include "train/run_directory.hpp"

namespace trainer::sweep {

namespace fs = std::filesystem;

void Directory::check() const {
  train::check_output_dir(path_);
  if (holds_sweep()) return;
  if (exists(path_ / train::run_files::metrics))
    refuse("{} holds a run; give the sweep another output_dir", path_.string());
  for (const Path& file : {trials(), results_file(), best_config(), path_ / train::run_files::report}) {
    if (exists(file)) refuse("{} was not written by a sweep; choose another output_dir", file.string());
  }
}

void Directory::lock() {
  fs::create_directories(path_);
  if (!lock_.emplace(path_ / ".sweep.lock").try_lock())
    refuse("{} is in use by a sweep that is still going", path_.string());
  if (!trials_lock_.emplace(path_ / ".trials.lock").try_lock())
    log::info("waiting for the trials of an earlier launch to stop");
  while (!trials_lock_->try_lock()) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  trials_lock_->pass_on_to_children();
}

// The state goes last, since it marks the rest as ours.
void Directory::clear() const {
  if (exists(best_run())) log::warning("{} is from an earlier sweep, and stays", best_run().string());
  for (const Path& file :
       {trials(), results_file(), best_config(), path_ / train::run_files::report, state_file()})
    fs::remove_all(file);
}

void Directory::write(const State& state) const {
  write_atomically(state_file(), {to_json(state)});
  write_atomically(results_file(), {results_csv(state)});
}

}  // namespace trainer::sweep
