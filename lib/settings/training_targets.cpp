#include "settings/training_targets.hpp"

#include <algorithm>
#include <numeric>
#include <thread>

#include "base/parallel_for.hpp"
#include "data/sources/column_statistics.hpp"
#include "settings/usage.hpp"

namespace trainer {

TrainingTargets::TrainingTargets(const Settings& settings) {
  const data::Usage usage = usage_of(settings);
  const data::Splits& splits = settings.data;
  train_ =
      splits.open({"train"}, {{"train", splits.list("train", usage, metadata_.version)}}, usage, metadata_)
          .at("train");
  constexpr size_t example_count = 64;
  data::Selection first = train_;
  first.rows.resize(std::min(first.rows.size(), example_count));
  if (splits.skips_unreadable("train")) {
    for (const auto& [row, reason] : first.find_unreadable({})) {
      if (first.rows.size() > 1) std::erase(first.rows, row);
    }
  }
  examples_.emplace(std::move(first), settings.seed);
}

bool TrainingTargets::has_value_per_class(size_t target) const {
  if (shape(target).size() != 1 || shape(target)[0] == 1 || examples_->text() != nullptr) return false;
  const data::TargetMetadata& known = metadata_.target(train_.usage.targets[target].name);
  const auto is_distribution = [&](uint32_t row) {
    const std::vector<float> values = train_.source->read_target(target, row).values;
    return data::is_one(std::accumulate(values.begin(), values.end(), 0.0));
  };
  return known.is_multi_label || known.columns.size() > 1 ||
         std::ranges::all_of(examples_->selection().rows, is_distribution);
}

void TrainingTargets::for_each_row(
    const data::Indices& rows, size_t target,
    const std::function<void(uint32_t row, std::span<const float>)>& visit) const {
  const bool reads_files = examples_->decodes_images() && shape(target).size() == 2;
  const int threads = reads_files ? static_cast<int>(std::max(1U, std::thread::hardware_concurrency())) : 1;
  std::mutex mutex;
  parallel_for_dynamic(std::ssize(rows), data::decoding_cost, threads, [&](int64_t i) {
    try {
      const data::Image stored = train_.source->read_target(target, rows[i]);
      std::vector<float> values(stored.values.size());
      stored.copy_as_planes(values.data());
      const std::scoped_lock lock(mutex);
      visit(rows[i], values);
    } catch (const formats::UnreadableImage&) {
      // The run itself will refuse the file, or leave it out.
      return;
    }
  });
}

std::vector<double> TrainingTargets::count_labels(const data::Indices& rows, size_t target,
                                                  std::optional<int32_t> ignore_index) const {
  constexpr float max_classes = 1'000'000;
  const bool has_distributions = has_value_per_class(target);
  std::vector<double> counts(has_distributions ? shape(target)[0] : 0);
  for_each_row(rows, target, [&](uint32_t row, std::span<const float> values) {
    if (has_distributions) return void(std::ranges::transform(counts, values, counts.begin(), std::plus()));
    for (const float label : values) {
      if (ignore_index && label == static_cast<float>(*ignore_index)) continue;
      if (!(label >= 0 && label < max_classes && label == std::floor(label))) {
        train_.place.refuse(
            fmt::format("{}: {} is no class label, which is a name or a whole number from 0; set "
                        "labels_as_names to true, or to predict a number set loss.type to mse",
                        train_.source->locate_target(target, row), label));
      }
      const auto index = static_cast<size_t>(label);
      if (index >= counts.size()) counts.resize(index + 1);
      ++counts[index];
    }
  });
  return counts;
}

int64_t TrainingTargets::class_count(size_t target, std::optional<int32_t> ignore_index) const {
  const Strings& names = metadata_.target(train_.usage.targets[target].name).classes;
  if (!names.empty()) return std::ssize(names);
  data::Indices all;
  for (uint32_t row = 0; row < train_.source->size(); ++row) {
    if (train_.source->is_labelled(row)) all.push_back(row);
  }
  return std::max<int64_t>(2, std::ssize(count_labels(all, target, ignore_index)));
}

// A class that training never sees gets 1, which matters only to the loss on other splits.
std::vector<double> TrainingTargets::balanced_class_weights(size_t target, int64_t classes,
                                                            std::optional<int32_t> ignore_index) const {
  std::vector<double> counts = count_labels(train_.rows, target, ignore_index);
  const double mean = std::accumulate(counts.begin(), counts.end(), 0.0) /
                      static_cast<double>(std::ssize(counts) - std::ranges::count(counts, 0));
  counts.resize(classes);
  for (double& count : counts) count = count > 0 ? mean / count : 1;
  return counts;
}

std::vector<double> TrainingTargets::balanced_positive_weights(size_t target, int64_t labels) const {
  std::vector<double> positives(labels);
  double all = 0;
  for_each_row(train_.rows, target, [&](uint32_t /*row*/, std::span<const float> values) {
    all += static_cast<double>(values.size()) / static_cast<double>(labels);
    for (size_t i = 0; i < values.size(); ++i) positives[i * labels / values.size()] += values[i];
  });
  for (double& count : positives) count = count > 0 && count < all ? (all - count) / count : 1;
  return positives;
}

std::pair<double, double> TrainingTargets::mean_and_deviation(size_t target) const {
  data::ColumnStatistics statistics(false);
  for (const uint32_t row : train_.rows) {
    for (const float value : train_.source->read_target(target, row).values) statistics.add(value);
  }
  const data::ColumnStatistics::Result result = std::move(statistics).finish();
  return {result.mean, result.deviation};
}

}  // namespace trainer
