#pragma once

#include <map>
#include <optional>

#include "base/text.hpp"
#include "data/batch.hpp"
#include "formats/data_version.hpp"

namespace trainer::data {

using formats::DataVersion;

/// What the values of one target stand for.
struct TargetMetadata {
  Strings classes;  ///< Empty if its labels are numbers.
  Strings columns;  ///< The table's columns that it comes from.

  std::string class_name(size_t index) const {
    return index < classes.size() ? classes[index] : std::to_string(index);
  }
};

/// What the model's inputs and outputs stand for. It is learned from data.train and kept in checkpoints, so
/// it holds for every split, launch and prediction. What the data does not name stays empty.
struct DatasetMetadata {
  TensorSpecs inputs;  ///< As the model is evaluated.
  std::map<std::string, TargetMetadata> targets;
  Strings features;  ///< A table's input columns.
  std::vector<double> means;
  std::vector<double> deviations;
  std::string holdout;  ///< A digest of how train's rows were first divided.
  DataVersion version = DataVersion::latest;
  bool classifies_text = false;

  /// Empty for a name that it knows nothing about.
  const TargetMetadata& target(const std::string& name) const;
  /// The names that it has, under headings: "classes" or "NAME classes" for each target, and "features".
  std::vector<std::pair<std::string, Strings>> name_lists() const;

  /// A table's value as the model takes it under `standardize`.
  float standardize(double value, size_t feature) const {
    // Version 1 rounded first, which loses the differences between large values such as times.
    if (version == DataVersion::v1)
      return (static_cast<float>(value) - static_cast<float>(means[feature])) /
             static_cast<float>(deviations[feature]);
    return static_cast<float>((value - means[feature]) / deviations[feature]);
  }

  /// As JSON, by key. `class_names`, `columns` and `input_shape` describe an unnamed input and target. The
  /// keys `inputs` and `targets` are added only where there is more to say.
  std::map<std::string, std::string> to_header() const;
  /// Nothing if those keys are there, but damaged.
  static std::optional<DatasetMetadata> from_header(const std::map<std::string, std::string>& header);
};

}  // namespace trainer::data
