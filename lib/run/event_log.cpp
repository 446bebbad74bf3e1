#include "run/event_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "formats/tensorboard.hpp"
#include "run/run_files.hpp"

namespace trainer::run {
namespace {

namespace fs = std::filesystem;
namespace tensorboard = formats::tensorboard;

constexpr std::string_view events_prefix = "events.out.tfevents.";
constexpr const char* events_suffix = ".trainer";

double wall_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string event_of(const state::Row& row) {
  return tensorboard::event(wall_time(), row.step, scalars_of(row));
}

/// The non-empty event files that we wrote, oldest first. There are several only after a kill during
/// start-up.
std::vector<Path> event_files(const Path& run_directory) {
  std::vector<Path> files;
  std::error_code missing;
  for (const Path& file : fs::directory_iterator(run_directory / run_files::tensorboard, missing)) {
    if (file.filename().string().starts_with(events_prefix) && file.extension() == events_suffix &&
        !is_empty(file))
      files.push_back(file);
  }
  std::sort(files.begin(), files.end());
  return files;
}

/// A name that sorts after all of `files`, since TensorBoard reads files in the order of their names.
std::string name_after(const std::vector<Path>& files) {
  auto time = static_cast<int64_t>(wall_time());
  for (const Path& file : files)
    time = std::max<int64_t>(time,
                             std::strtoll(&file.filename().string()[events_prefix.size()], nullptr, 10) + 1);
  return fmt::format("{}{}{}", events_prefix, time, events_suffix);
}

}  // namespace

metrics::Metrics scalars_of(const state::Row& row) {
  metrics::Metrics scalars;
  const auto add = [&](const std::string& name, double value) {
    scalars.emplace_back(row.split + "/" + name, std::isfinite(value) ? value : NAN);
  };
  for (const auto& [name, value] : row.metrics) add(name, value);
  for (const auto& [group, value] : row.group_lr) add("group_lr/" + group, value);
  if (row.samples_per_second) add("samples_per_second", *row.samples_per_second);
  if (row.tokens_per_second) add("tokens_per_second", *row.tokens_per_second);
  if (row.split == "train") add("epoch", static_cast<double>(row.epoch));
  return scalars;
}

// Events go to a new file, because a running TensorBoard would not notice that the old one was truncated.
EventLog::EventLog(const Path& run_directory, const std::optional<Path>& source, std::string_view rows) {
  const std::vector<Path> replaced = event_files(run_directory);
  const std::vector<Path> sources = source ? event_files(*source) : std::vector<Path>();
  const Bytes earlier = sources.empty() ? Bytes() : map_file(sources.front());
  const tensorboard::Events kept =
      tensorboard::first_events(earlier.view, std::count(rows.begin(), rows.end(), '\n'));
  fs::create_directories(run_directory / run_files::tensorboard);
  file_.emplace(run_directory / run_files::tensorboard / name_after(replaced));
  file_->append(tensorboard::head(wall_time()));
  file_->append(kept.records);
  // Events are never synced, so a crash can lose some that metrics.jsonl has.
  for (int64_t index = 0; !rows.empty(); ++index) {
    const std::string_view line = rows.substr(0, rows.find('\n') + 1);
    if (index >= kept.count) append(state::parse_row(line).value_or(state::Row()));
    rows.remove_prefix(line.size());
  }
  // Empty the old files rather than delete them: TensorBoard's Python reader gets stuck on a file that has
  // gone.
  for (const Path& file : replaced) write_atomically(file, {});
}

void EventLog::append(const state::Row& row) { file_->append(event_of(row)); }

}  // namespace trainer::run
