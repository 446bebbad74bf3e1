#include "train/run_directory.hpp"

#include <unistd.h>

#include "base/log.hpp"

namespace trainer::train {
namespace {

namespace fs = std::filesystem;

constexpr const char* lock_name = ".lock";
constexpr const char* config_name = "config.yaml";
constexpr const char* metrics_name = "metrics.jsonl";
constexpr const char* summary_name = "summary.json";
constexpr const char* profile_name = "profile.json";
constexpr const char* log_name = "train.log";

/// The rows that `progress` covers, without a line that a kill cut short, or the test, which runs again at
/// the end. It reads from the end, so a long run costs no more than a short one.
Bytes metrics_up_to(const Path& run_directory, const Progress& progress) {
  if (!exists(run_directory / metrics_name)) return {};
  const bool is_validated = progress.val && progress.val->step == progress.step;
  Bytes kept = map_file(run_directory / metrics_name);
  for (std::string_view& text = kept.view; !text.empty();) {
    const size_t line = text.substr(0, text.size() - 1).rfind('\n') + 1;
    const auto row = text.ends_with('\n') ? parse_row(text.substr(line)) : std::nullopt;
    const int64_t last_step = row && row->split == "val" && !is_validated ? progress.step - 1 : progress.step;
    if (row && row->step <= last_step && row->split != "test") break;
    text = text.substr(0, line);
  }
  return kept;
}

/// A copy of a run may lack the hidden lock file.
std::optional<Path> foreign_file_in(const Path& directory) {
  if (exists(directory / lock_name) || (exists(directory / log_name) && exists(directory / metrics_name)))
    return std::nullopt;
  for (const char* name : {config_name, metrics_name, summary_name, log_name, profile_name}) {
    if (exists(directory / name)) return directory / name;
  }
  return std::nullopt;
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
                       read_if_present(*directory / config_name) != checkpoint.lineage.config;
  return foreign ? std::nullopt : directory;
}

RunDirectory::RunDirectory(Path path) : path_(std::move(path)) {
  check_output_dir(path_);
  if (exists(path_ / lock_name)) lock();
  held_run_at_first_ = holds_run();
}

bool RunDirectory::holds_run() const {
  return exists(path_ / config_name) || exists(path_ / metrics_name) || exists(path_ / summary_name) ||
         !checkpoints().is_empty();
}

void RunDirectory::refuse_foreign_files() const {
  if (const auto file = foreign_file_in(path_))
    refuse("{} was not written by a run; choose another output_dir", file->string());
}

std::optional<Path> RunDirectory::config_file() const {
  refuse_foreign_files();
  return exists(path_ / config_name) ? std::optional(path_ / config_name) : std::nullopt;
}

std::optional<std::string> RunDirectory::finished_summary() const {
  const std::string summary(trim(read_if_present(path_ / summary_name)));
  return parse_status(summary) == "finished" ? std::optional(summary) : std::nullopt;
}

void RunDirectory::start(const std::string& config) {
  claim();
  clear();
  write_atomically(path_ / metrics_name, {});
  open(config);
}

void RunDirectory::resume(const std::string& config, const Checkpoint& checkpoint) {
  if (!lock_) lock();
  fs::remove(path_ / summary_name);
  checkpoints().rewind_to(checkpoint);
  if (const auto& best = checkpoint.progress.best)
    checkpoints().take_best_from(checkpoints(), best->row.step);
  const size_t kept = metrics_up_to(path_, checkpoint.progress).view.size();
  open(config);
  fs::resize_file(path_ / metrics_name, kept);
}

void RunDirectory::fork(const std::string& config, const Checkpoint& checkpoint) {
  claim();
  clear();
  const auto source = home_of(checkpoint);
  write_atomically(path_ / metrics_name, {source ? metrics_up_to(*source, checkpoint.progress).view : ""});
  open(config);
  const auto& best = checkpoint.progress.best;
  if (source && best) checkpoints().take_best_from(CheckpointFolder(*source), best->row.step);
}

void RunDirectory::append(const Row& row) { metrics_->append(to_json(row) + '\n'); }

void RunDirectory::sync_metrics() { metrics_->sync(); }

void RunDirectory::write_summary(const std::string& json) const {
  write_atomically(path_ / summary_name, {json, "\n"});
}

void RunDirectory::lock() {
  try {
    fs::create_directories(path_);
    lock_.emplace(path_ / lock_name);
  } catch (const std::system_error& error) {
    refuse("output_dir: cannot write in {}: {}", path_.string(), error.code().message());
  }
  if (!lock_->try_lock()) refuse("{} is in use by a run that is still going", path_.string());
}

void RunDirectory::claim() {
  if (lock_) return;
  lock();
  if (!held_run_at_first_ && holds_run()) refuse("another run has just written to {}", path_.string());
}

void RunDirectory::clear() const {
  for (const char* file : {summary_name, log_name, profile_name}) fs::remove(path_ / file);
  checkpoints().clear();
}

void RunDirectory::open(const std::string& config) {
  write_atomically(path_ / config_name, {config});
  metrics_.emplace(path_ / metrics_name);
  log::copy_to(path_ / log_name);
}

Path RunDirectory::write_profile(const std::string& json) const {
  write_atomically(path_ / profile_name, {json});
  return path_ / profile_name;
}

}  // namespace trainer::train
