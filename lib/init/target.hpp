#pragma once

#include "init/column_profile.hpp"
#include "init/draft.hpp"

namespace trainer::init {

using Profiles = std::vector<ColumnProfile>;

/// Null if no column has that name, in any letter case.
const ColumnProfile* find_column(const Profiles& columns, const std::string& name);
/// Refuses a name that no column has.
const ColumnProfile& column_named(const Profiles& columns, const std::string& name, const Request& request);

/// What is to be predicted, and the parts of a config that follow from that.
class Target {
 public:
  /// The column that the request names, or else target or label, or else the last.
  Target(const Profiles& columns, const Request& request);
  /// Classes that are named by folders, with their sizes.
  explicit Target(const std::map<std::string, int64_t>& classes);

  const ColumnProfile& column() const { return column_; }
  bool is_classes() const { return is_classes_; }
  int64_t class_count() const { return std::ssize(column_.counts); }
  int64_t samples() const { return column_.filled(); }
  /// The fraction to hold out, which leaves enough samples for a steady score.
  double holdout() const;
  int64_t train_samples() const { return std::llround(static_cast<double>(samples()) * (1 - holdout())); }

  /// The keys of data.train that name it.
  void add_keys(Draft& draft) const;
  void add_holdout(Draft& draft) const;
  /// `loss`, and the metrics and monitor. `eval` and `checkpoint` get `cadence`, such as "every_steps: 100".
  void add_loss_and_metrics(Draft& draft, const std::string& cadence = "") const;

 private:
  bool has_rare_class() const;
  bool are_positions() const;

  ColumnProfile column_;
  std::string why_chosen_;
  bool is_classes_ = true;
};

}  // namespace trainer::init
