#include "report/history.hpp"

#include "run/metrics_log.hpp"

namespace trainer::report {

void History::Columns::add(const std::string& name, Sample sample) {
  std::vector<Sample>& column = samples_[name];
  if (column.empty()) names_.push_back(name);
  column.push_back(sample);
}

History::History(const Path& run_directory) {
  run::for_each_row(run_directory, [this](const state::Row& row) {
    const auto step = static_cast<double>(row.step);
    Columns& columns = splits[row.split];
    for (const auto& [name, value] : row.metrics) columns.add(name, {step, value});
    for (const auto& [name, value] : row.group_lr) group_lr.add(name, {step, value});
    if (row.samples_per_second) columns.add("samples_per_second", {step, *row.samples_per_second});
    steps = row.step;
    epochs = row.epoch;
    steps_per_epoch = std::max(steps_per_epoch, step / static_cast<double>(row.epoch));
  });
}

const std::vector<Sample>& History::samples_of(const std::string& metric) {
  const size_t dot = metric.find('.');
  return splits[metric.substr(0, dot)][metric.substr(dot + 1)];
}

}  // namespace trainer::report
