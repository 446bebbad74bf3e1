#include "metrics/table.hpp"

#include <algorithm>
#include <array>

namespace trainer::metrics {
namespace {

using Kind = Task::Kind;
using enum Metric::Better;
using enum Metric::When;

bool regression(const Task& task) { return task.kind == Kind::regression; }
bool language(const Task& task) { return task.kind == Kind::language; }
bool classification(const Task& task) { return task.has_classes(); }
bool segmentation(const Task& task) { return classification(task) && task.is_per_pixel(); }
bool class_per_sample(const Task& task) { return task.kind == Kind::multiclass && task.pixels == 1; }
bool class_per_pixel(const Task& task) { return task.kind == Kind::multiclass && task.is_per_pixel(); }
bool class_per_sample_or_labels(const Task& task) { return classification(task) && !class_per_pixel(task); }
bool multiclass_or_binary(const Task& task) {
  return task.kind == Kind::multiclass || (task.kind == Kind::multilabel && task.outputs == 1);
}

constexpr auto metric_table = std::to_array<Metric>({
    {"accuracy", higher, class_per_sample_or_labels, always, &ClassCounts::accuracy},
    {"top5_accuracy", higher, class_per_sample, always, &ClassCounts::top5_accuracy},
    {"miou", higher, class_per_pixel, always, &ClassCounts::mean_iou},
    {"pixel_accuracy", higher, class_per_pixel, always, &ClassCounts::accuracy},
    {"perplexity", lower, language, always, &TokenSums::perplexity},
    {"accuracy", higher, language, always, &TokenSums::accuracy},
    {"mae", lower, regression, always, &ErrorSums::mae},
    {"rmse", lower, regression, always, &ErrorSums::rmse},
    {"r2", higher, regression, always, &ErrorSums::r2},
    {"precision", higher, classification, on_request, &ClassCounts::precision},
    {"recall", higher, classification, on_request, &ClassCounts::recall},
    {"f1", higher, classification, on_request, &ClassCounts::f1},
    {"balanced_accuracy", higher, multiclass_or_binary, on_request, &ClassCounts::balanced_accuracy},
    {"auc", higher, classification, on_request, &Ranking::auc},
    {"average_precision", higher, classification, on_request, &Ranking::average_precision},
    {"dice", higher, segmentation, on_request, &ClassCounts::f1},
});

}  // namespace

std::span<const Metric> all_metrics() { return metric_table; }

const Metric* find_metric(std::string_view name) {
  const auto* found = std::find_if(metric_table.begin(), metric_table.end(),
                                   [&](const Metric& metric) { return metric.name == base_name(name); });
  return found == metric_table.end() ? nullptr : found;
}

bool higher_is_better(std::string_view name) {
  const Metric* metric = find_metric(name);
  return metric != nullptr && metric->better == higher;
}

}  // namespace trainer::metrics
