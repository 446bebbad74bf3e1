#pragma once

#include "engine/model_info.hpp"

namespace trainer::engine {

/// The numbers that change from step to step. They are inputs, so that programs can be replayed.
struct StepInputs {
  std::vector<graph::Variable> loss_factors;  ///< For each loss, its weight over the update's divisor.
  graph::Variable gradient_seed;     ///< The loss scale, times the micro-batches where gradients are summed.
  graph::Variable local_limit;       ///< For train.clip_local_grad_value.
  graph::Variable dropout_position;  ///< The update, and the micro-batch's first sample within it.
  graph::Variable later_norm_batches;  ///< How many batches follow this one; each decays its statistics.
  graph::Variable norm_weight;         ///< 1 if this rank's batch statistics count, and else 0.
  graph::Variable norm_batches;        ///< How many batches a batch norm sees in the update.
  graph::Variable has_targets;         ///< 0 if every target of the update is ignored.
  graph::Variable unscale;             ///< 1 over the loss scale.
  graph::Variable lr_factor;
  graph::Variable average_intake;
  graph::Variable status;  ///< Written by the update.
};

/// Builds the graphs of training. Micro-steps accumulate the gradients, the losses and the changes to batch
/// norms' running statistics. The update reads those once they are summed over ranks.
class StepGraphs {
 public:
  StepGraphs(DeviceModel& model, const BatchFeeder& feeder, const ModelInfo& model_info);

  runtime::Plan plan_micro_step(const MicroStep& step) const;
  runtime::Plan plan_update(int64_t phase) const;

  const optim::Optimizer& optimizer() const { return optimizer_; }
  const StepInputs& controls() const { return controls_; }
  const graph::Variable& loss() const { return loss_; }
  /// The update's sum of each loss that has a name, by its position among the losses.
  const std::map<size_t, graph::Variable>& named_loss_sums() const { return named_loss_sums_; }
  /// The update's `token_statistics`, if the first loss is a language model's.
  const std::optional<graph::Variable>& token_statistics() const { return token_statistics_; }

 private:
  Forward trace(graph::Graph& graph, const data::BatchSpec& spec, int64_t phase) const;
  void accumulate_statistics(const nn::Trace& trace, bool accumulate) const;
  void add_backward(const nn::Trace& trace, graph::Value loss, const MicroStep& step) const;

  DeviceModel& model_;
  const BatchFeeder& feeder_;
  const ModelInfo& model_info_;
  optim::Optimizer optimizer_;
  StepInputs controls_;
  graph::Variable loss_;
  std::map<size_t, graph::Variable> named_loss_sums_;
  std::optional<graph::Variable> token_statistics_;
  std::map<std::string, graph::Variable> statistic_sums_;
};

}  // namespace trainer::engine
