#include "train/metrics_log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>

#include "formats/tensorboard.hpp"
#include "train/run_files.hpp"

namespace trainer::train {
namespace {

namespace fs = std::filesystem;
namespace tensorboard = formats::tensorboard;

constexpr std::string_view events_prefix = "events.out.tfevents.";
constexpr const char* events_suffix = ".trainer";

/// Drops lines from the end until one is a row that `is_last` accepts, so a long run costs no more than a
/// short one.
std::string_view up_to_last(std::string_view text, const std::function<bool(const Row&)>& is_last) {
  while (!text.empty()) {
    const size_t line = text.substr(0, text.size() - 1).rfind('\n') + 1;
    const auto row = text.ends_with('\n') ? parse_row(text.substr(line)) : std::nullopt;
    if (row && is_last(*row)) break;
    text = text.substr(0, line);
  }
  return text;
}

/// Without the test, which runs again at the end.
Bytes rows_up_to(const Path& run_directory, const Progress& progress) {
  if (!exists(run_directory / run_files::metrics)) return {};
  const bool is_validated = progress.val && progress.val->step == progress.step;
  Bytes kept = map_file(run_directory / run_files::metrics);
  kept.view = up_to_last(kept.view, [&](const Row& row) {
    return row.split != "test" && row.step <= progress.step - (row.split == "val" && !is_validated ? 1 : 0);
  });
  return kept;
}

double wall_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string event_of(const Row& row) {
  tensorboard::Scalars scalars;
  const auto add = [&](const std::string& name, double value) {
    scalars.emplace_back(row.split + "/" + name, std::isfinite(value) ? value : NAN);
  };
  for (const auto& [name, value] : row.figures) add(name, value);
  for (const auto& [group, value] : row.group_lr) add("group_lr/" + group, value);
  if (row.samples_per_second) add("samples_per_second", *row.samples_per_second);
  if (row.split == "train") add("epoch", static_cast<double>(row.epoch));
  return tensorboard::event(wall_time(), row.step, scalars);
}

/// Ours, oldest first. There are several only after a kill during start-up.
std::vector<Path> event_files(const Path& run_directory) {
  std::vector<Path> files;
  std::error_code missing;
  for (const Path& file : fs::directory_iterator(run_directory / run_files::tensorboard, missing)) {
    if (file.filename().string().starts_with(events_prefix) && file.extension() == events_suffix)
      files.push_back(file);
  }
  std::sort(files.begin(), files.end());
  return files;
}

/// TensorBoard reads files in the order of their names.
std::string name_after(const std::vector<Path>& files) {
  auto time = static_cast<int64_t>(wall_time());
  for (const Path& file : files)
    time = std::max<int64_t>(time,
                             std::strtoll(&file.filename().string()[events_prefix.size()], nullptr, 10) + 1);
  return fmt::format("{}{}{}", events_prefix, time, events_suffix);
}

}  // namespace

MetricsLog::MetricsLog(const Path& run_directory, const std::optional<Path>& source,
                       const Progress& progress) {
  const Path file = run_directory / run_files::metrics;
  const Bytes kept = source ? rows_up_to(*source, progress) : Bytes();
  if (source == run_directory && exists(file)) {
    fs::resize_file(file, kept.view.size());
  } else {
    write_atomically(file, {kept.view});
  }
  rows_.emplace(file);
  start_events(run_directory, source, kept.view);
}

// In a new file, because a TensorBoard that is running would not notice the old one getting shorter.
void MetricsLog::start_events(const Path& run_directory, const std::optional<Path>& source,
                              std::string_view rows) {
  const std::vector<Path> replaced = event_files(run_directory);
  const std::vector<Path> sources = source ? event_files(*source) : std::vector<Path>();
  const Bytes earlier = sources.empty() ? Bytes() : map_file(sources.front());
  const tensorboard::Events kept =
      tensorboard::first_events(earlier.view, std::count(rows.begin(), rows.end(), '\n'));
  fs::create_directories(run_directory / run_files::tensorboard);
  events_.emplace(run_directory / run_files::tensorboard / name_after(replaced));
  events_->append(tensorboard::head(wall_time()));
  events_->append(kept.records);
  // Events are never synced, so a crash can lose some that metrics.jsonl has.
  for (int64_t index = 0; !rows.empty(); ++index) {
    const std::string_view line = rows.substr(0, rows.find('\n') + 1);
    if (index >= kept.count) events_->append(event_of(parse_row(line).value_or(Row())));
    rows.remove_prefix(line.size());
  }
  for (const Path& file : replaced) fs::remove(file);
}

void MetricsLog::append(const Row& row) {
  rows_->append(to_json(row) + '\n');
  events_->append(event_of(row));
}

void for_each_row(const Path& run_directory, const std::function<void(const Row&)>& visit) {
  std::ifstream file(run_directory / run_files::metrics);
  for (std::string line; std::getline(file, line);) {
    if (const auto row = parse_row(line)) visit(*row);
  }
}

std::optional<Row> latest_update(const Path& run_directory) {
  constexpr std::streamoff tail_bytes = 1 << 14;
  std::ifstream file(run_directory / run_files::metrics, std::ios::ate);
  file.seekg(std::max<std::streamoff>(0, file.tellg() - tail_bytes));
  std::optional<Row> found;
  up_to_last(std::string(std::istreambuf_iterator<char>(file), {}), [&](const Row& row) {
    if (row.split == "train") found = row;
    return found.has_value();
  });
  return found;
}

}  // namespace trainer::train
