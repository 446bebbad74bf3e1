#pragma once

#include <map>
#include <optional>
#include <span>
#include <stop_token>

#include "settings/settings.hpp"

namespace trainer::run {

/// The calls of MLflow's REST API that a run needs. They throw http::TransientError where trying again may
/// help.
class MlflowApi {
 public:
  using Pairs = std::map<std::string, std::string>;

  struct Metric {
    std::string key;
    double value;
    int64_t step;
    int64_t milliseconds;
  };

  /// What the server has of a run.
  struct Run {
    std::string id;
    Pairs params;
    std::map<std::string, int64_t> last_steps;  ///< Of each metric.
  };

  MlflowApi(std::string uri, std::stop_token stop) : uri_(std::move(uri)), stop_(std::move(stop)) {}

  static int64_t now();
  /// Replaces the characters that MLflow refuses in a key.
  static std::string as_key(std::string name);

  std::string find_or_create_experiment(const std::string& name) const;
  std::optional<Run> find_run(const std::string& experiment, const std::string& tag,
                              const std::string& value) const;
  Run create_run(const std::string& experiment, const std::string& name, const Pairs& tags) const;
  void set_status(const std::string& run, const std::string& status) const;
  /// `kind` is "params" or "tags".
  void log_pairs(const std::string& run, const char* kind, const Pairs& pairs) const;
  /// At most `max_metrics`.
  void log_metrics(const std::string& run, std::span<const Metric> metrics) const;

  static constexpr size_t max_metrics = 1000;

 private:
  struct Reply;

  Reply call(const std::string& path, std::optional<std::string> json) const;

  std::string uri_;
  std::stop_token stop_;
};

}  // namespace trainer::run
