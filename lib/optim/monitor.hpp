#pragma once

#include <optional>
#include <string>

#include "config/reader.hpp"

namespace trainer::optim {

/// A watched metric, such as val.accuracy, and which way is better.
struct Monitor {
  config::Place place;
  std::string split = "val";
  std::string metric;
  std::optional<bool> maximize;

  /// From a section's `mode`, and its `key`.
  Monitor(const config::Section& keys, std::string default_metric, const std::string& key = "monitor");

  std::string name() const { return dotted(split, metric); }
  /// The value with a sign that makes lower better.
  double as_cost(double value) const { return maximizes() ? -value : value; }
  bool maximizes() const;
};

}  // namespace trainer::optim
