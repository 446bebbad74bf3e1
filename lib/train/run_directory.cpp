#include "train/run_directory.hpp"

#include <unistd.h>

#include <array>

#include "base/log.hpp"
#include "train/run_files.hpp"

namespace trainer::train {
namespace {

namespace fs = std::filesystem;

/// What starting a run replaces, beside its config, metrics and checkpoints.
constexpr std::array results{run_files::summary, run_files::log,  run_files::profile,
                             run_files::val,     run_files::test, run_files::report};

/// A copy of a run may lack the hidden lock file.
std::optional<Path> foreign_file_in(const Path& directory) {
  if (exists(directory / run_files::lock) ||
      (exists(directory / run_files::log) && exists(directory / run_files::metrics)))
    return std::nullopt;
  std::vector names{run_files::sweep, run_files::config, run_files::metrics};
  names.insert(names.end(), results.begin(), results.end());
  for (const char* name : names) {
    if (exists(directory / name)) return directory / name;
  }
  return std::nullopt;
}

bool holds_run(const Path& directory) {
  return exists(directory / run_files::config) || exists(directory / run_files::metrics) ||
         exists(directory / run_files::summary) || !CheckpointFolder(directory).is_empty();
}

}  // namespace

void check_output_dir(const Path& path) {
  Path existing = fs::absolute(path);
  for (std::error_code error; !exists(existing, error);) existing = existing.parent_path();
  if (!is_directory(existing)) refuse("output_dir: {} is a file, not a directory", existing.string());
  if (access(existing.c_str(), W_OK) != 0)
    refuse("output_dir: cannot write in {}: {}", existing.string(), std::generic_category().message(errno));
}

std::optional<Path> home_of(const Checkpoint& checkpoint) {
  const auto directory = run_directory_of(checkpoint.file.path());
  const bool foreign = directory && foreign_file_in(*directory) &&
                       read_if_present(*directory / run_files::config) != checkpoint.lineage.config;
  return foreign ? std::nullopt : directory;
}

RunDirectory::RunDirectory(Path path) : path_(std::move(path)) {
  check_output_dir(path_);
  held_run_at_first_ = holds_run(path_);
}

void RunDirectory::lock_if_used() {
  if (exists(path_ / run_files::lock)) lock();
}

std::optional<std::string> RunDirectory::obstacle_to_new_run(bool overwrite) const {
  if (exists(path_ / run_files::sweep))
    return fmt::format("{} holds a sweep; choose another output_dir", path_.string());
  if (const auto file = foreign_file_in(path_))
    return fmt::format("{} was not written by a run; choose another output_dir", file->string());
  if (overwrite || !holds_run(path_)) return std::nullopt;
  return fmt::format(
      "{0} already holds a run; continue it with --resume {0}, replace it with --overwrite, or set another "
      "output_dir",
      path_.string());
}

std::optional<Path> RunDirectory::config_file() const {
  if (const auto obstacle = obstacle_to_new_run(true)) refuse("{}", *obstacle);
  return exists(path_ / run_files::config) ? std::optional(path_ / run_files::config) : std::nullopt;
}

std::optional<std::string> RunDirectory::finished_summary() const {
  const std::string summary(trim(read_if_present(path_ / run_files::summary)));
  const auto parsed = parse_summary(summary);
  return parsed && parsed->status == Summary::Status::finished ? std::optional(summary) : std::nullopt;
}

Path RunDirectory::reserve(const std::string& config) {
  claim();
  write_atomically(path_ / run_files::config, {config});
  return path_ / run_files::config;
}

void RunDirectory::start(const std::string& config) {
  claim();
  clear();
  open(config, std::nullopt, {});
}

void RunDirectory::resume(const std::string& config, const Checkpoint& checkpoint) {
  if (!lock_) lock();
  fs::remove(path_ / run_files::summary);
  checkpoints().rewind_to(checkpoint);
  if (const auto& best = checkpoint.progress.best)
    checkpoints().take_best_from(checkpoints(), best->row.step);
  fs::remove(path_ / run_files::test);
  const auto val = parse_evaluation(read_if_present(path_ / run_files::val));
  if (val && val->row.step > checkpoint.progress.step) fs::remove(path_ / run_files::val);
  open(config, path_, checkpoint.progress);
}

void RunDirectory::fork(const std::string& config, const Checkpoint& checkpoint) {
  claim();
  clear();
  const auto source = home_of(checkpoint);
  open(config, source, checkpoint.progress);
  const auto& best = checkpoint.progress.best;
  if (source && best) checkpoints().take_best_from(CheckpointFolder(*source), best->row.step);
}

void RunDirectory::write_evaluation(const Evaluation& evaluation) const {
  write_atomically(path_ / (evaluation.row.split == "val" ? run_files::val : run_files::test),
                   {to_json(evaluation), "\n"});
}

void RunDirectory::write_summary(const std::string& json) const {
  write_atomically(path_ / run_files::summary, {json, "\n"});
}

void RunDirectory::lock() {
  try {
    fs::create_directories(path_);
    lock_.emplace(path_ / run_files::lock);
  } catch (const std::system_error& error) {
    refuse("output_dir: cannot write in {}: {}", path_.string(), error.code().message());
  }
  if (!lock_->try_lock()) refuse("{} is in use by a run that is still going", path_.string());
}

void RunDirectory::claim() {
  if (lock_) return;
  lock();
  if (!held_run_at_first_ && holds_run(path_)) refuse("another run has just written to {}", path_.string());
}

void RunDirectory::clear() const {
  for (const char* file : results) fs::remove(path_ / file);
  checkpoints().clear();
}

void RunDirectory::open(const std::string& config, const std::optional<Path>& source,
                        const Progress& progress) {
  write_atomically(path_ / run_files::config, {config});
  metrics_.emplace(path_, source, progress);
  log::copy_to(path_ / run_files::log);
}

Path RunDirectory::write_profile(const std::string& json) const {
  write_atomically(path_ / run_files::profile, {json});
  return path_ / run_files::profile;
}

}  // namespace trainer::train
