#pragma once

#include "engine/device_model.hpp"

namespace trainer::engine {

/// The model and its losses, traced for one batch.
struct Forward {
  struct Loss {
    graph::Value output;
    /// Nothing when predicting, and for tokens. An input or a layer comes in the output's shape.
    std::optional<nn::Loss::Target> target;
    std::optional<graph::Value> sum;               ///< Nothing when predicting.
    std::optional<graph::Value> token_statistics;  ///< Only where the targets are the next tokens.
  };

  nn::Trace trace;
  std::vector<Loss> losses;  ///< In the config's order.
};

/// Brings one data set's batches to the model. Its buffers grow to hold each size of batch that is traced.
class BatchFeeder {
 public:
  enum class Purpose {
    training,  ///< Under mixup or CutMix, class labels come with those of the samples that were mixed in.
    evaluation,
    prediction,  ///< There are no targets, and no losses are computed.
  };

  BatchFeeder(DeviceModel& model, const data::Dataset& dataset, int64_t batch_size, Purpose purpose);

  const data::Dataset& dataset() const { return dataset_; }
  int64_t largest_batch() const { return largest_batch_; }
  data::BatchSpec spec(int64_t batch_size) const { return dataset_.spec().with_size(batch_size); }
  /// The position of a loss's target in a batch; nothing if its target is an input or a layer.
  std::optional<size_t> target_of(size_t loss) const { return target_of_loss_[loss]; }

  Forward forward(graph::Graph& graph, const data::BatchSpec& spec, nn::Mode mode) const;
  void write(const data::Batch& batch);

  /// What a batch adds to the divisor that turns a loss's sum into its mean. `output` is the shape of one
  /// sample's output for that loss.
  double divisor(size_t loss, const data::Batch& batch, const Shape& output) const {
    return divisor(loss, batch, output, 0, batch.size());
  }
  /// The same for `count` of its samples.
  double divisor(size_t loss, const data::Batch& batch, const Shape& output, int64_t first,
                 int64_t count) const;
  /// How many of a batch's class labels that loss does not ignore.
  double count_targets(size_t loss, const data::Batch& batch) const;
  /// What the traced model and its losses ask of the samples' values.
  data::Rules rules(const Forward& forward) const;

 private:
  /// The class labels of the samples that were mixed in, and how the two labels are weighted.
  struct Partner {
    graph::BufferId labels;
    graph::Variable own_weight;
    graph::Variable other_weight;
  };

  struct Target {
    graph::BufferId values;
    std::optional<Partner> partner;
  };

  graph::Variable input_variable(size_t input, const data::BatchSpec& spec) const;
  graph::Variable target_variable(graph::BufferId buffer, size_t target, const data::BatchSpec& spec) const;
  void compare_with_data(nn::Trace& trace, const nn::Loss& loss, size_t target, const data::BatchSpec& spec,
                         Forward::Loss& traced) const;
  void write_target(const graph::Variable& variable, const std::vector<float>& values);
  std::vector<data::IdRule> id_rules(const nn::Trace& trace) const;

  DeviceModel& model_;
  const data::Dataset& dataset_;
  int64_t largest_batch_;
  Purpose purpose_;
  std::vector<graph::BufferId> inputs_;
  std::vector<Target> targets_;
  std::vector<std::optional<size_t>> target_of_loss_;
  std::vector<int32_t> labels_;  ///< Kept between batches, to save an allocation.
};

}  // namespace trainer::engine
