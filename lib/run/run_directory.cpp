#include "run/run_directory.hpp"

#include <array>

#include "base/log.hpp"
#include "run/file_system_check.hpp"
#include "run/run_files.hpp"

namespace trainer::run {
namespace {

namespace fs = std::filesystem;

/// The files that a new run deletes, besides the config, metrics and checkpoints.
constexpr std::array results{run_files::summary, run_files::log,    run_files::profile, run_files::val,
                             run_files::test,    run_files::report, run_files::samples, run_files::mlflow};

/// A file that a run would overwrite, in a directory that no run wrote. A copied run may lack the hidden lock
/// file, so the log and metrics also identify one.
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
         exists(directory / run_files::summary) || !state::CheckpointFolder(directory).is_empty();
}

}  // namespace

std::optional<Path> home_of(const state::Checkpoint& checkpoint) {
  const auto directory = state::run_directory_of(checkpoint.file.path());
  const bool foreign = directory && foreign_file_in(*directory) &&
                       read_if_present(*directory / run_files::config) != checkpoint.run_metadata.config;
  return foreign ? std::nullopt : directory;
}

RunDirectory::RunDirectory(Path path) : directory_(std::move(path)) {
  check_output_dir(directory_.name());
  directory_.hold();
  directory_.use([&] { held_run_at_first_ = holds_run(directory_.path()); });
}

void RunDirectory::lock_if_used() {
  check_file_system(path(), Writes::appends_too);
  // checkpoints/ may be a link to another disk.
  if (const Path folder = path() / state::CheckpointFolder::name; is_directory(folder))
    check_file_system(folder, Writes::whole_files);
  if (exists(file(run_files::lock))) lock();
}

std::optional<std::string> RunDirectory::obstacle_to_new_run(bool overwrite) const {
  const Path name = path();
  if (exists(name / run_files::sweep))
    return fmt::format("{} holds a sweep; choose another output_dir", name.string());
  if (const auto foreign = foreign_file_in(name))
    return fmt::format("{} was not written by a run; choose another output_dir", foreign->string());
  if (overwrite || !holds_run(name)) return std::nullopt;
  return fmt::format(
      "{0} already holds a run; continue it with --resume {0}, replace it with --overwrite, or set another "
      "output_dir",
      name.string());
}

std::optional<Path> RunDirectory::config_file() const {
  if (const auto obstacle = obstacle_to_new_run(true)) refuse("{}", *obstacle);
  return exists(file(run_files::config)) ? std::optional(path() / run_files::config) : std::nullopt;
}

std::optional<std::string> RunDirectory::finished_summary() const {
  const std::string summary(trim(read_if_present(file(run_files::summary))));
  const auto parsed = parse_summary(summary);
  return parsed && parsed->status == Summary::Status::finished ? std::optional(summary) : std::nullopt;
}

void RunDirectory::reserve(const std::string& config) {
  claim();
  write(run_files::config, {config});
}

void RunDirectory::start(const std::string& config) {
  claim();
  directory_.use([&] {
    clear();
    open(config, std::nullopt, {});
  });
}

void RunDirectory::resume(const std::string& config, const state::Checkpoint& checkpoint) {
  if (!directory_.is_locked()) lock();
  directory_.use([&] {
    const int64_t step = checkpoint.state.step;
    const state::CheckpointFolder folder = held_checkpoints();
    fs::remove(file(run_files::summary));
    if (const auto aside = folder.rewind_to(checkpoint)) {
      log::warning("checkpoints after step {} were moved to {}", step, (path() / *aside).string());
      // MLflow cannot take metrics back, so the new branch is a new run there.
      fs::remove(file(run_files::mlflow));
    }
    if (const auto& best = checkpoint.state.best) folder.take_best_from(folder, best->row.step);
    fs::remove(file(run_files::test));
    const auto val = parse_evaluation(read_if_present(file(run_files::val)));
    if (val && val->row.step > step) fs::remove(file(run_files::val));
    open(config, directory_.path(), checkpoint.state);
  });
}

void RunDirectory::fork(const std::string& config, const state::Checkpoint& checkpoint,
                        const std::optional<OutputDirectory>& source) {
  claim();
  directory_.use([&] {
    clear();
    if (!source) return open(config, std::nullopt, checkpoint.state);
    open(config, source->path(), checkpoint.state);
    if (const auto& best = checkpoint.state.best)
      held_checkpoints().take_best_from(state::CheckpointFolder(source->path()), best->row.step);
  });
}

void RunDirectory::append(const state::Row& row) {
  directory_.use([&] { metrics_->append(row); });
}

void RunDirectory::append(const GeneratedText& sample) const {
  directory_.use([&] { OpenFile(file(run_files::samples)).append(to_json(sample) + "\n"); });
}

void RunDirectory::sync_metrics() {
  directory_.use([&] { metrics_->sync(); });
}

Path RunDirectory::save(const formats::TensorSource& tensors, const state::RunMetadata& run_metadata,
                        const state::TrainerState& state, std::optional<int64_t> keep) const {
  Path saved;
  directory_.use([&] { saved = held_checkpoints().save(tensors, run_metadata, state, keep); });
  return path() / saved;
}

void RunDirectory::save_as_best(const formats::TensorSource& tensors, const state::RunMetadata& run_metadata,
                                const state::TrainerState& state) const {
  directory_.use([&] { held_checkpoints().save_as_best(tensors, run_metadata, state); });
}

void RunDirectory::write_evaluation(const EvaluationRecord& evaluation) const {
  write(evaluation.row.split == "val" ? run_files::val : run_files::test, {to_json(evaluation), "\n"});
}

void RunDirectory::write_summary(const std::string& json) const { write(run_files::summary, {json, "\n"}); }

Path RunDirectory::write_profile(const std::string& json) const {
  write(run_files::profile, {json});
  return path() / run_files::profile;
}

void RunDirectory::write(const char* name, const std::vector<std::string_view>& pieces) const {
  directory_.use([&] { write_atomically(file(name), pieces); });
}

void RunDirectory::lock() {
  if (!directory_.try_lock(run_files::lock, run_files::metrics))
    refuse("{} is in use by a run that is still going", path().string());
}

void RunDirectory::claim() {
  if (directory_.is_locked()) return;
  lock();
  if (!held_run_at_first_ && holds_run(directory_.path()))
    refuse("another run has just written to {}", path().string());
}

void RunDirectory::clear() const {
  for (const char* name : results) fs::remove(file(name));
  held_checkpoints().clear();
}

void RunDirectory::open(const std::string& config, const std::optional<Path>& source,
                        const state::TrainerState& state) {
  write_atomically(file(run_files::config), {config});
  metrics_.emplace(directory_.path(), source, state);
  if (const auto samples = source ? read_generated_text(*source) : std::vector<GeneratedText>();
      !samples.empty()) {
    std::string kept;
    for (const GeneratedText& sample : samples) {
      if (state.val && sample.step <= state.val->step) kept += to_json(sample) + "\n";
    }
    write_atomically(file(run_files::samples), {kept});
  }
  log::copy_to(file(run_files::log));
}

}  // namespace trainer::run
