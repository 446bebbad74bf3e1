#pragma once

#include "train/metrics.hpp"
#include "train/network.hpp"

namespace trainer::train {

/// Scores the model on one split. Batch k goes to rank k mod N, so every sample counts once, in the same
/// batch on any number of ranks.
class Evaluator {
 public:
  Evaluator(Network& network, std::string split, const data::Dataset& dataset, comm::Communicator& world);

  const data::TargetRule& target_rule() const { return target_rule_; }
  Strings metric_names() const;
  std::string default_metric() const;

  const Feed& feed() const { return feed_; }
  size_t arena_bytes(int64_t batch_size) const { return plan(batch_size).arena_bytes; }
  void prepare() { programs_[feed_.largest_batch()]; }

  /// Collective, and so is `interrupts`, which is asked before each batch. Nothing if that says yes. The
  /// row's step and epoch are left to the caller.
  std::optional<Evaluation> run(
      bool detailed, const std::function<bool()>& interrupts = [] { return false; });

 private:
  struct Tally {
    std::unique_ptr<Scorer> scorer;
    std::vector<double> losses;
    std::vector<double> divisors;
  };

  runtime::Plan plan(int64_t batch_size) const;
  Tally new_tally(bool detailed) const;
  void add(const data::Batch& batch, Tally& tally);

  Network& network_;
  std::string split_;
  comm::Communicator& world_;
  Feed feed_;
  data::TargetRule target_rule_;
  graph::Variable output_;
  std::vector<graph::Variable> loss_sums_;
  Programs<int64_t> programs_;
};

}  // namespace trainer::train
