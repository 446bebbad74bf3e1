#include "metrics/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace trainer::metrics {

double metric_value(const Metrics& metrics, std::string_view name) {
  const auto found =
      std::find_if(metrics.begin(), metrics.end(), [&](const auto& entry) { return entry.first == name; });
  return found == metrics.end() ? NAN : found->second;
}

std::string format_metrics(const Metrics& metrics) {
  Strings parts;
  for (const auto& [name, value] : metrics)
    parts.push_back(name == "loss_scale" ? fmt::format("{} {:g}", name, value)
                                         : fmt::format("{} {:#.4g}", name, value));
  return join(parts, "  ");
}

std::string_view base_name(std::string_view name) {
  const size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? name : name.substr(dot + 1);
}

std::string_view loss_name(std::string_view name) {
  const size_t dot = name.rfind('.');
  return name.substr(0, dot == std::string_view::npos ? 0 : dot);
}

std::string format_classes(const ClassReport& report) {
  constexpr size_t most_rows = 40;
  std::vector<size_t> shown(report.classes.size());
  std::iota(shown.begin(), shown.end(), 0);
  if (shown.size() > most_rows) {
    std::erase_if(shown, [&](size_t c) { return report.classes[c].support == 0; });
    std::ranges::stable_sort(shown, {},
                             [&](size_t c) { return metric_value(report.classes[c].metrics, "f1"); });
    shown.resize(std::min(shown.size(), most_rows));
  }
  std::vector<Strings> rows{{dotted(report.loss, "class")}};
  for (const auto& [name, value] : report.classes.at(0).metrics) rows[0].push_back(name);
  rows[0].emplace_back("support");
  for (const size_t c : shown) {
    std::string name = report.classes[c].name.empty() ? std::to_string(c) : report.classes[c].name;
    // A name comes from the data, and must not steer the terminal.
    std::ranges::replace_if(
        name, [](unsigned char letter) { return letter < ' '; }, ' ');
    Strings& row = rows.emplace_back(Strings{name});
    for (const auto& [metric, value] : report.classes[c].metrics) row.push_back(fmt::format("{:.3f}", value));
    row.push_back(std::to_string(report.classes[c].support));
  }
  const std::string table(trim(format_table(rows)));
  return shown.size() == report.classes.size() ? table
                                               : fmt::format("{}\nthese {} of {} classes have the lowest f1",
                                                             table, shown.size(), report.classes.size());
}

bool is_worth_showing(std::string_view name, const std::vector<ClassReport>& reports) {
  const auto has_few_classes = [&](const ClassReport& report) {
    return report.loss == loss_name(name) && report.classes.size() <= 5;
  };
  return base_name(name) != "top5_accuracy" || std::none_of(reports.begin(), reports.end(), has_few_classes);
}

}  // namespace trainer::metrics
