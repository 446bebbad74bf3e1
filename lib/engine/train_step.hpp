#pragma once

#include "comm/communicator.hpp"
#include "data/loader.hpp"
#include "engine/step_graphs.hpp"

namespace trainer::engine {

struct StepResult {
  double loss = 0;
  /// The update's weight in an epoch's mean loss: the count or weight of its valid targets if all losses
  /// share one target, and else its number of samples.
  double divisor = 0;
  double gradient_norm = 0;
  bool finite = true;
  bool applied = true;
  /// `NAME.loss`, each before its loss_weight, and a language model's metrics.
  std::vector<std::pair<std::string, double>> other_metrics;
  int64_t tokens = 0;  ///< Of text, without the padding.
};

/// Runs whole updates: this rank's micro-steps, the reduction, and the optimizer.
class TrainStep {
 public:
  TrainStep(DeviceModel& model, const data::Dataset& dataset);

  const ModelInfo& model_info() const { return model_info_; }
  const optim::Optimizer& optimizer() const { return graphs_.optimizer(); }

  const BatchFeeder& feeder() const { return feeder_; }

  /// The plans of the programs of a full update.
  std::vector<runtime::Plan> plans() const;
  /// Lowers the programs of a full update, so that their memory is known before training starts.
  void prepare();
  /// What a rank sends in a full update, if the collectives work as rings.
  double sent_bytes();

  /// Sends the first micro-batch ahead, so that it is copied while the device works on the previous update.
  void preload(const data::LocalBatch& local_batch);
  /// Collective: starts the update whose first micro-batch was preloaded. `step` counts the updates before
  /// it.
  void start(data::LocalBatch local_batch, int64_t step, double lr_factor, double loss_scale);
  /// Waits for that update.
  StepResult finish();

 private:
  int64_t rounds(int64_t micro_batches) const;
  MicroStep micro_step(data::BatchSpec spec, int64_t phase, int64_t round, int64_t rounds) const;
  std::vector<MicroStep> full_micro_steps() const;
  const ProgramCache::Entry& lowered(const MicroStep& step);
  const ProgramCache::Entry& lowered(OptimizerStep step);
  double divisor(size_t loss, const data::Batch& batch) const;
  std::vector<double> sum_divisors(const data::LocalBatch& local_batch);
  void count_tokens(const data::LocalBatch& local_batch);
  void run_round(const data::LocalBatch& local_batch, int64_t round, int64_t step, double seed);
  int64_t phase_of(int64_t epoch) const { return *std::prev(phases_.upper_bound(epoch)); }
  void set(const graph::Variable& control, double value);

  DeviceModel& model_;
  const UpdateSettings& settings_;
  comm::Communicator& world_;
  BatchFeeder feeder_;
  ModelInfo model_info_;
  std::set<int64_t> phases_;
  StepGraphs graphs_;
  bool losses_share_target_ = true;
  // Of the update under way.
  std::vector<double> divisors_;
  double update_weight_ = 0;
  int64_t tokens_ = 0;
  int64_t target_tokens_ = 0;
};

}  // namespace trainer::engine
