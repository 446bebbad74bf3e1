#pragma once

#include <map>
#include <optional>

#include "base/text.hpp"
#include "data/batch.hpp"
#include "formats/csv_dates.hpp"
#include "formats/data_version.hpp"

namespace trainer::data {

using formats::DataVersion;

/// What the values of one target stand for.
struct TargetMetadata {
  Strings classes;              ///< Empty if its labels are numbers.
  Strings columns;              ///< The table's columns that it comes from.
  bool is_multi_label = false;  ///< `classes` are tags, with an output for each.

  std::string class_name(size_t index) const {
    return index < classes.size() ? classes[index] : std::to_string(index);
  }
};

/// How one column of a table becomes the model's input values.
struct ColumnEncoding {
  enum class Kind { number, category, date };

  Kind kind = Kind::number;
  Strings categories;                            ///< One value for each. The empty one stands for a gap.
  std::optional<formats::DateOrder> date_order;  ///< Of data.train, if its spelling has one.

  /// What tells its values apart: the categories, or the parts of a date. Empty for a number.
  const Strings& parts() const;
  size_t width() const { return kind == Kind::number ? 1 : parts().size(); }
};

/// What the model's inputs and outputs stand for. It is learned from data.train and kept in checkpoints, so
/// it holds for every split, launch and prediction. What the data does not name stays empty.
struct DatasetMetadata {
  TensorSpecs inputs;  ///< As the model is evaluated.
  std::map<std::string, TargetMetadata> targets;
  Strings features;  ///< A table's input columns.
  /// These two have a number for each input value. A category's are 0 and 1.
  std::vector<double> means;
  std::vector<double> deviations;
  std::string holdout;  ///< A digest of how train's rows were first divided.
  DataVersion version = DataVersion::latest;
  bool classifies_text = false;
  std::vector<ColumnEncoding> encodings;  ///< For each feature; none if all are numbers.
  std::vector<double> medians;            ///< For each input value, under `missing: median`.
  std::string id_column;
  /// The inputs that are scaled from bytes to [0, 1]. Early checkpoints do not say.
  std::optional<Strings> pixel_inputs;

  const ColumnEncoding& encoding(size_t feature) const;
  /// A name for each of a table's input values, such as "age", "city=Oslo" and "sold=month".
  Strings value_names() const;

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
