#include "train/run_directory.hpp"

#include "base/log.hpp"

namespace trainer::train {
namespace {

namespace fs = std::filesystem;

constexpr const char* lock_name = ".lock";
constexpr const char* config_name = "config.yaml";
constexpr const char* metrics_name = "metrics.jsonl";
constexpr const char* summary_name = "summary.json";
constexpr const char* log_name = "train.log";

/// Leaves out a line that a kill cut short, and the test, which runs again at the end.
std::string metrics_up_to(const Path& run_directory, int64_t step) {
  std::string kept;
  for (const std::string& line : split(read_if_present(run_directory / metrics_name), '\n')) {
    const auto row = parse_row(line);
    if (row && row->step <= step && row->split != "test") kept += line + '\n';
  }
  return kept;
}

}  // namespace

RunDirectory::RunDirectory(Path path) : path_(std::move(path)) {
  if (exists(path_) && !is_directory(path_))
    refuse("output_dir: {} is a file, not a directory", path_.string());
  if (exists(path_ / lock_name)) lock();
  held_run_at_first_ = holds_run();
}

bool RunDirectory::holds_run() const {
  return exists(path_ / config_name) || exists(path_ / metrics_name) || exists(path_ / summary_name) ||
         !checkpoints().is_empty();
}

std::optional<Path> RunDirectory::config_file() const {
  if (!exists(path_ / config_name)) return std::nullopt;
  if (!exists(path_ / metrics_name))
    refuse("{} was not written by a run; choose another output_dir", (path_ / config_name).string());
  return path_ / config_name;
}

std::optional<std::string> RunDirectory::finished_summary() const {
  const std::string summary(trim(read_if_present(path_ / summary_name)));
  return parse_status(summary) == "finished" ? std::optional(summary) : std::nullopt;
}

void RunDirectory::start(const std::string& config) {
  claim();
  clear();
  open(config, "");
}

void RunDirectory::resume(const std::string& config, const Checkpoint& checkpoint) {
  if (!lock_) lock();
  fs::remove(path_ / summary_name);
  checkpoints().rewind_to(checkpoint);
  if (const auto& best = checkpoint.progress.best)
    checkpoints().take_best_from(checkpoints(), best->row.step);
  open(config, metrics_up_to(path_, checkpoint.progress.step));
}

void RunDirectory::fork(const std::string& config, const Checkpoint& checkpoint) {
  claim();
  clear();
  const auto source = run_directory_of(checkpoint.file.path());
  open(config, source ? metrics_up_to(*source, checkpoint.progress.step) : "");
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
  for (const char* file : {summary_name, log_name}) fs::remove(path_ / file);
  checkpoints().clear();
}

void RunDirectory::open(const std::string& config, const std::string& metrics) {
  write_atomically(path_ / metrics_name, {metrics});
  write_atomically(path_ / config_name, {config});
  metrics_.emplace(path_ / metrics_name);
  log::copy_to(path_ / log_name);
}

}  // namespace trainer::train
