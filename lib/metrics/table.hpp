#pragma once

#include <span>
#include <string_view>
#include <variant>

#include "metrics/class_counts.hpp"
#include "metrics/error_sums.hpp"
#include "metrics/ranking.hpp"
#include "metrics/token_sums.hpp"

namespace trainer::metrics {

/// A row of the table of metrics.
struct Metric {
  enum class Better { lower, higher };
  enum class When { always, on_request };
  using FromCounts = double (ClassCounts::*)() const;
  using FromErrors = double (ErrorSums::*)() const;
  using FromRanking = double (Ranking::*)() const;
  using FromTokens = double (TokenSums::*)() const;

  std::string_view name;
  Better better;
  bool (*suits)(const Task& task);
  When when;
  std::variant<FromCounts, FromErrors, FromRanking, FromTokens> compute;
};

/// In the order in which they are shown. A name may have a row for each kind of task.
std::span<const Metric> all_metrics();
/// Null for any other name, such as that of a loss's own value. `name` may start with a loss's name.
const Metric* find_metric(std::string_view name);
/// For a metric or a loss, under its name in a row.
bool higher_is_better(std::string_view name);

}  // namespace trainer::metrics
