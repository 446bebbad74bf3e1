#pragma once

#include <optional>

#include "metrics/request.hpp"
#include "metrics/table.hpp"

namespace trainer::metrics {

/// A loss, as far as metrics are concerned.
struct Head {
  std::string name;  ///< It prefixes the names of its metrics, unless it is empty.
  Task task;
};

/// Refuses an item of `eval.metrics` that suits none of the heads.
void check_requests(const std::vector<Request>& requests, const std::vector<Head>& heads);
/// The name of every metric that suits the head, whether or not it is asked for.
Strings available_metrics(const Head& head);
/// What the best checkpoint goes by if the config does not say: accuracy, miou, or else the loss.
std::string default_monitor(const Head& head);

/// Computes one head's metrics over one pass through a split. Each rank gives it the batches that it ran.
class Scorer {
 public:
  struct Result {
    Metrics metrics;
    std::optional<ClassReport> class_report;
    /// The class that was predicted every time, although the targets hold others too.
    std::optional<size_t> only_prediction;
  };

  /// It takes the task's usual metrics, and those of the `requests` that are for this head. `samples` is the
  /// size of the split, which is refused if it is too large for a metric.
  Scorer(Head head, const std::vector<Request>& requests, int64_t samples);

  void update(const Predictions& batch);
  /// Collective. It moves the floating-point sums so far to the first rank. Called whenever each rank has had
  /// one batch, it makes them add up in the order of the batches, and so to the same bits on any number of
  /// ranks.
  void reduce_to_first(comm::Communicator& world);
  /// Collective, and the last call. Every rank gets the same result.
  Result compute(comm::Communicator& world);

 private:
  double value_of(Metric::FromCounts metric) const { return (*counts_.*metric)(); }
  double value_of(Metric::FromErrors metric) const { return (*errors_.*metric)(); }
  double value_of(Metric::FromRanking metric) const { return (*ranking_.*metric)(); }
  double value_of(Metric::FromTokens metric) const { return (*tokens_.*metric)(); }

  Head head_;
  std::vector<const Metric*> metrics_;
  // Only those that the metrics read are there.
  std::optional<ClassCounts> counts_;
  std::optional<ErrorSums> errors_;
  std::optional<Ranking> ranking_;
  std::optional<TokenSums> tokens_;
};

}  // namespace trainer::metrics
