#pragma once

#include "data/sources/sources.hpp"

namespace trainer::data {

/// A label for each sample, as it is written.
struct Labels {
  int64_t count = 0;
  std::function<std::string_view(int64_t)> text;
  std::function<std::string(int64_t)> locate;
  formats::Decimal decimal = formats::Decimal::point;
  bool are_names = false;  ///< Even if they are all numbers, as folders can be.
};

/// Numbers stay as they are. Names become their position among the target's classes, which are train's,
/// sorted. A pretrained head that knows all of them keeps its own classes.
std::vector<float> encode_labels(const Labels& labels, const TargetUsage& target, const Opening& opening);

/// For each sample, the positions of its tags among those of train, sorted. Its label joins them with |.
std::vector<Indices> encode_tags(const Labels& labels, const TargetUsage& target, const Opening& opening);

/// The columns of a table that make up each of its targets.
struct TargetColumns {
  Strings names;  ///< In the config's order.
  std::map<std::string, Strings> columns;

  TargetColumns() = default;
  /// From the `target` key: one or more columns, or a map from names to those.
  explicit TargetColumns(const config::Value& value);

  /// The columns of all targets that are in use, one target after another.
  Strings in_use(const Usage& usage) const;
};

}  // namespace trainer::data
