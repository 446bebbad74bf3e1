#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

/// What is measured, and the results.
namespace trainer::metrics {

/// Named numbers, in the order in which they are shown. A name may start with that of a loss: "kind.f1".
using Metrics = std::vector<std::pair<std::string, double>>;

/// NaN if there is no such metric.
double metric_value(const Metrics& metrics, std::string_view name);
std::string format_metrics(const Metrics& metrics);

/// "f1" for both "f1" and "kind.f1".
std::string_view base_name(std::string_view name);
/// "kind" for "kind.f1", and empty for "f1".
std::string_view loss_name(std::string_view name);

struct ClassMetrics {
  int64_t support = 0;
  Metrics metrics;
  std::string name;  ///< Empty if the data has no class names.
};

/// The results of one loss, class by class.
struct ClassReport {
  std::string loss;  ///< Empty if the loss has no name.
  std::vector<ClassMetrics> classes;
  /// By true class, then by predicted class. Empty if there are too many classes.
  std::vector<std::vector<int64_t>> confusion;
};

/// A table with a row for each class. Of many classes it has those with the lowest f1.
std::string format_classes(const ClassReport& report);

/// The results of one pass over a split.
struct Evaluation {
  int64_t samples = 0;
  Metrics metrics;
  std::vector<ClassReport> class_reports;
  Strings warnings;  ///< Reasons why the numbers would mislead.
};

/// False for top5_accuracy among five classes or fewer, where it is always 1. JSON keeps it, for scripts.
bool is_worth_showing(std::string_view name, const std::vector<ClassReport>& reports);

}  // namespace trainer::metrics
