#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "metrics/values.hpp"

namespace trainer::state {

/// The metrics of one update or evaluation. It is a line of metrics.jsonl, and a checkpoint holds the latest
/// ones.
struct Row {
  std::string split;
  int64_t step = 0;
  int64_t epoch = 0;  ///< From 1.
  int64_t samples = 0;
  metrics::Metrics metrics;
  metrics::Metrics group_lr;
  std::optional<double> samples_per_second;
  std::optional<double> tokens_per_second;
  bool skipped = false;
  bool ema = false;  ///< The moving average was evaluated, not the trained weights.
};

/// The row with the best value of the monitored metric so far.
struct Best {
  std::string monitor;
  double value = 0;
  Row row;
};

std::string to_json(const Row& row);
/// Nothing if the text is not what `to_json` writes.
std::optional<Row> parse_row(std::string_view json);

}  // namespace trainer::state
