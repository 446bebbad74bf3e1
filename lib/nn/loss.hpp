#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/batch.hpp"
#include "nn/criterion.hpp"
#include "nn/reference.hpp"

namespace trainer::nn {

/// One item of the config's `loss`.
class Loss {
 public:
  Loss(const config::Value& value, bool has_masks, const ParseCustomLoss& parse_custom);

  const config::Place& place() const { return place_; }
  /// Empty if it has none.
  const std::string& name() const { return name_; }
  const std::string& type() const { return criterion_.type; }
  /// How its output is predicted.
  Task task() const { return criterion_.task.value_or(Task::regression); }
  /// How it reads a target of the data.
  data::TargetUsage::Kind target_kind() const { return criterion_.target; }
  bool takes_labels() const { return criterion_.target == data::TargetUsage::Kind::classes; }
  /// Whether a distribution over the classes may stand in for each label.
  bool takes_probabilities_too() const {
    return takes_labels() && criterion_.divisor != Criterion::Divisor::samples;
  }
  /// Whether metrics can compare its output with its target.
  bool has_metrics() const { return criterion_.task.has_value(); }
  /// Whether targets that are not classes must still be whole numbers.
  bool takes_integers() const { return criterion_.takes_integers; }
  double weight() const { return weight_; }
  /// The class that does not count, where targets are classes.
  std::optional<int32_t> ignore_index() const { return criterion_.ignore_index; }

  /// The layer that `output` names; empty for the whole model.
  std::string output_name() const { return output_ ? output_->name : ""; }
  bool names_target() const { return target_.has_value(); }
  /// Which of the data's `targets` it reads. Nothing if its target is something else: an input or a layer.
  std::optional<std::string> data_target(const Strings& targets) const;
  /// The position of its target among the data's `inputs`, if it is one of those.
  std::optional<size_t> input_target(const Strings& targets, const Strings& inputs) const;

  /// The layer output that this loss scores.
  Value select_output(Trace& trace, Value model_output) const;
  /// The input or layer output that is its target, as a constant in the shape of `output`.
  Value select_target(Trace& trace, Value output, const Strings& data_targets) const;
  /// Refuses an output that does not fit the target.
  void check_fit(const TensorType& output, const data::TensorSpec& target) const;

  /// What it is compared with.
  struct Target {
    Value values;
    bool is_from_data = true;
  };

  /// One sum for each sample.
  Value sums_by_sample(Trace& trace, Value output, const Target& target) const;
  /// The sum over a batch.
  Value sum(Trace& trace, Value output, const Target& target) const;
  /// The same for a language model, whose output is N x L x vocabulary, and then its `token_statistics`.
  std::pair<Value, Value> sum_over_tokens(Value output, Value targets) const;
  /// What some samples add to the divisor that turns sums into the mean. `output` is the shape of one's
  /// output, and `values` counts all their targets. `labels` are those targets, if they are class labels.
  double divisor(int64_t samples, const Shape& output, int64_t values,
                 std::optional<std::span<const float>> labels) const;

 private:
  Value terms_of(Trace& trace, Value output, const Target& target) const;
  void check_classes(const Shape& sample) const;

  config::Place place_;
  std::string name_;
  Criterion criterion_;
  std::optional<Reference> output_;
  std::optional<Reference> target_;
  double weight_ = 1;
};

/// The config's `loss`: one, or a list.
std::vector<Loss> parse_losses(const config::Value& value, bool has_masks,
                               const ParseCustomLoss& parse_custom);

/// The positions of the losses whose outputs get metrics, predictions and an ONNX output: the first loss, and
/// every one with a name.
std::vector<size_t> heads_of(const std::vector<Loss>& losses);

}  // namespace trainer::nn
