#include "train/recorder.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "train/profile_report.hpp"
#include "train/state.hpp"

namespace trainer::train {

void Recorder::record_update(Row row, double seconds) {
  ++updates_since_start_;
  samples_since_line_ += row.samples;
  seconds_since_line_ += seconds;
  const bool due =
      row.step % job_.settings().log_every_steps == 0 || row.step == course_.total_steps || row.skipped;
  if (!due || directory_ == nullptr) return;
  row.samples_per_second = static_cast<double>(row.samples) / seconds;
  directory_->append(row);

  constexpr double notable_share = 0.1;
  const double waiting = std::min(1.0, std::exchange(wait_since_line_, 0) / seconds_since_line_);
  const double speed =
      static_cast<double>(std::exchange(samples_since_line_, 0)) / std::exchange(seconds_since_line_, 0);
  const double seconds_left = since_start_.seconds() / static_cast<double>(updates_since_start_) *
                              static_cast<double>(course_.total_steps - row.step);
  log::info("epoch {}  step {}/{}  {}  {:.0f} samples/s  {} left{}{}", row.epoch, row.step,
            course_.total_steps, format_figures(row.figures), speed, format_duration(seconds_left),
            waiting > notable_share ? fmt::format("  waiting for data {:.0f}%", 100 * waiting) : "",
            row.skipped ? "  skipped" : "");
}

void Recorder::record_evaluation(const Row& row) {
  if (directory_ != nullptr) directory_->append(row);
  log::info("{}  epoch {}  step {}  {}", row.split, row.epoch, row.step, format_figures(row.figures));
}

bool Recorder::save_is_overdue() const {
  const double minutes = job_.settings().checkpoint.every_minutes;
  return directory_ != nullptr && minutes > 0 && since_save_.seconds() >= 60 * minutes;
}

bool Recorder::save(const Progress& progress, bool only_as_best) {
  finish_saving();
  bool finite = true;
  world_.on_first([&] {
    formats::NamedTensors tensors = snapshot(job_.network, job_.stepper->optimizer());
    finite = std::all_of(tensors.begin(), tensors.end(),
                         [](const auto& entry) { return all_finite(entry.second); });
    if (!finite) return;
    if (!only_as_best) since_save_ = {};
    saving_ =
        std::async(std::launch::async, [this, progress, only_as_best, copy = std::move(tensors)]() mutable {
          write(std::exchange(copy, {}), progress, only_as_best);
        });
  });
  return world_.broadcast(finite);
}

void Recorder::write(const formats::NamedTensors& tensors, const Progress& progress, bool only_as_best) {
  try {
    directory_->sync_metrics();
    const CheckpointFolder folder = directory_->checkpoints();
    if (only_as_best) return folder.save_as_best(tensors, lineage_, progress);
    log::info("saved {}", folder.save(tensors, lineage_, progress, job_.settings().checkpoint.keep).string());
  } catch (...) {
    save_failed_ = true;
    throw;
  }
}

void Recorder::finish_saving() {
  world_.on_first([&] {
    if (saving_.valid()) saving_.get();
  });
}

void Recorder::finish(std::string_view status, const Progress& progress, const std::optional<Row>& test) {
  finish_saving();
  world_.on_first([&] {
    const std::string summary = summary_json(status, progress, test);
    directory_->sync_metrics();
    directory_->write_summary(summary);
    if (const runtime::Profile* profile = job_.network.backend.profile()) {
      log::requested(profile_tables(*profile));
      log::requested("the trace is in " + directory_->write_profile(chrome_trace(*profile)).string());
    }
    log::info("{} at step {} after {}; the run is in {}", status, progress.step,
              format_duration(since_start_.seconds()), directory_->path().string());
    log::result(summary + "\n");
  });
}

}  // namespace trainer::train
