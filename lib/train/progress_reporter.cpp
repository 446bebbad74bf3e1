#include "train/progress_reporter.hpp"

#include "base/log.hpp"

namespace trainer::train {

std::string ProgressReporter::Span::speed() const {
  return tokens > 0 ? fmt::format("{:.0f} tokens/s", tokens / seconds) : format_speed(samples, seconds);
}

std::optional<std::string> ProgressReporter::Span::waiting() const {
  constexpr double notable_fraction = 0.1;
  if (waited <= notable_fraction * seconds) return std::nullopt;
  return fmt::format("waiting for data {:.0f}%", 100 * std::min(1.0, waited / seconds));
}

void ProgressReporter::add_update(const state::Row& row, int64_t tokens, double seconds) {
  ++updates_;
  for (Span* span : {&since_line_, &recent_}) {
    span->samples += static_cast<double>(row.samples);
    span->tokens += static_cast<double>(tokens);
    span->seconds += seconds;
  }
  bar_.update([&] { return status(row); });
}

void ProgressReporter::add_wait(double seconds) {
  for (Span* span : {&since_line_, &recent_}) span->waited += seconds;
}

void ProgressReporter::show_validation(const state::Row& row) {
  const std::string metric = plan_.best && plan_.best->split == "val" ? plan_.best->metric : "loss";
  const double value = metrics::metric_value(row.metrics, metric);
  validation_ = {fmt::format("val {} {:#.3g}", metrics::base_name(metric), value), 4,
                 fmt::format("val {:#.3g}", value)};
}

Status ProgressReporter::status(const state::Row& row) {
  Status status{
      epochs_ ? fmt::format("epoch {}/{}", row.epoch, *epochs_) : fmt::format("epoch {}", row.epoch),
      static_cast<double>(row.step) / static_cast<double>(plan_.total_steps),
      {{fmt::format("step {}/{}", row.step, plan_.total_steps), 4,
        fmt::format("{}/{}", row.step, plan_.total_steps)},
       {fmt::format("loss {:#.3g}", metrics::metric_value(row.metrics, "loss")), 5},
       {fmt::format("lr {:#.2g}", metrics::metric_value(row.metrics, "lr")), 1},
       {recent_.speed(), 2,
        fmt::format("{:.0f}/s", std::max(recent_.samples, recent_.tokens) / recent_.seconds)},
       {bar_.time_left(updates_, plan_.total_steps - row.step), 6}}};
  if (validation_) status.fields.insert(status.fields.begin() + 2, *validation_);
  if (const auto waiting = recent_.waiting()) status.fields.push_back({*waiting, 3});
  // The speed is a moving average over about the last ten redraws of the bar.
  constexpr double kept = 0.9;
  recent_ = {kept * recent_.samples, kept * recent_.seconds, kept * recent_.waited, kept * recent_.tokens};
  return status;
}

void ProgressReporter::log_line(const state::Row& row) {
  const Span span = std::exchange(since_line_, {});
  Strings parts{fmt::format("epoch {}  step {}/{}", row.epoch, row.step, plan_.total_steps),
                metrics::format_metrics(row.metrics), span.speed(),
                bar_.time_left(updates_, plan_.total_steps - row.step)};
  if (const auto waiting = span.waiting()) parts.push_back(*waiting);
  if (row.skipped) parts.emplace_back("skipped");
  log::write(row.skipped ? log::Level::info : log::Level::progress, join(parts, "  "));
}

double ProgressReporter::finish() {
  bar_.remove();
  return bar_.seconds();
}

}  // namespace trainer::train
