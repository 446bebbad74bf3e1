#pragma once

#include "engine/inference.hpp"
#include "metrics/scorer.hpp"

namespace trainer::engine {

/// Computes the losses and the metrics of the model on one split.
class Evaluator {
 public:
  /// Refuses a metric that suits no loss, or that the split is too large for.
  Evaluator(DeviceModel& model, const std::string& split, const data::Dataset& dataset);

  /// All that a monitor could name.
  Strings metric_names() const;
  /// What the best checkpoint goes by if the config does not say. Among named losses none counts more than
  /// the others, so it is the total.
  std::string default_metric() const;

  /// Collective, and so is `should_stop`, which is called before each batch. If it returns true, there is no
  /// result.
  std::optional<metrics::Evaluation> run(
      const data::DatasetMetadata& metadata, const std::function<bool()>& should_stop = [] { return false; });

  Inference inference;

 private:
  /// Each loss's sum, then its divisor.
  using Totals = std::vector<double>;

  std::vector<metrics::Scorer> new_scorers() const;
  void add_batch(const data::Batch& batch, const Inference::Result& result,
                 std::vector<metrics::Scorer>& scorers, Totals& totals) const;
  double total_loss(const Totals& totals) const;
  void add_results(size_t head, metrics::Scorer::Result result, const data::DatasetMetadata& metadata,
                   metrics::Evaluation& evaluation) const;

  const Settings& settings_;
  std::string split_;
  comm::Communicator& world_;
  std::vector<size_t> loss_of_head_;
  std::vector<metrics::Head> heads_;
};

}  // namespace trainer::engine
