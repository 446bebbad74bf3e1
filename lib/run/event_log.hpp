#pragma once

#include "base/files.hpp"
#include "state/row.hpp"

namespace trainer::run {

/// A row's numbers under the names that TensorBoard and MLflow show, such as val/accuracy.
metrics::Metrics scalars_of(const state::Row& row);

/// A run's tensorboard/, which has an event for each row of its metrics.
class EventLog {
 public:
  /// Starts with `rows`, which are lines of the metrics of the run in `source`.
  EventLog(const Path& run_directory, const std::optional<Path>& source, std::string_view rows);

  void append(const state::Row& row);

 private:
  std::optional<OpenFile> file_;
};

}  // namespace trainer::run
