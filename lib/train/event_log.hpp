#pragma once

#include "base/files.hpp"
#include "train/records.hpp"

namespace trainer::train {

/// A run's tensorboard/, which has an event for each row of its metrics.
class EventLog {
 public:
  /// Starts with `rows`, which are lines of the metrics of the run in `source`.
  EventLog(const Path& run_directory, const std::optional<Path>& source, std::string_view rows);

  void append(const Row& row);

 private:
  std::optional<OpenFile> file_;
};

}  // namespace trainer::train
