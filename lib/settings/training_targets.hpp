#pragma once

#include "settings/settings.hpp"

namespace trainer {

/// The targets of data.train, opened to find what a config leaves to the data. `target` is a position in the
/// usage.
class TrainingTargets {
 public:
  explicit TrainingTargets(const Settings& settings);

  /// A few of its samples.
  const data::Dataset& examples() const { return *examples_; }
  const Shape& shape(size_t target) const { return examples_->spec().targets[target].shape; }
  /// Whether it has a value for each class or tag, where a loss could also take one label.
  bool has_value_per_class(size_t target) const;

  /// Among all samples of the source, held out or not.
  int64_t class_count(size_t target, std::optional<int32_t> ignore_index) const;
  /// scikit-learn's: the number of labels, over the number of classes times each one's count.
  std::vector<double> balanced_class_weights(size_t target, int64_t classes,
                                             std::optional<int32_t> ignore_index) const;
  /// For each of the output's labels, its negatives over its positives.
  std::vector<double> balanced_positive_weights(size_t target, int64_t labels) const;
  /// Over all its values.
  std::pair<double, double> mean_and_deviation(size_t target) const;

 private:
  /// It visits the values of each row that can be read, in PyTorch's order, and the rows in any order.
  void for_each_row(const data::Indices& rows, size_t target,
                    const std::function<void(uint32_t row, std::span<const float>)>& visit) const;
  std::vector<double> count_labels(const data::Indices& rows, size_t target,
                                   std::optional<int32_t> ignore_index) const;

  data::DatasetMetadata metadata_;
  data::Selection train_;
  std::optional<data::Dataset> examples_;
};

}  // namespace trainer
