#pragma once

#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "nn/reference.hpp"

namespace trainer::nn {

enum class Task { classification, binary_classification, regression };

/// A loss that the user wrote.
struct CustomLoss {
  std::function<Value(Trace& trace, Value output, Value target)> of_each_sample;
  /// What its output means. Nothing if that is unknown: it then gets no metrics, and any shape of target.
  std::optional<Task> task;
  bool takes_integers = false;
};

/// Reads the keys of `type: exported`.
using ParseCustomLoss = std::function<CustomLoss(const config::Section& keys)>;

/// One item of the config's `loss`.
class Loss {
 public:
  /// With `has_masks`, ignore_index defaults to 255, which mask files use for pixels that do not count.
  Loss(const config::Value& value, bool has_masks, const ParseCustomLoss& parse_custom);

  const config::Place& place() const { return place_; }
  /// Empty if it has none.
  const std::string& name() const { return name_; }
  /// How its targets are read and its output is predicted.
  Task task() const;
  /// Whether metrics can compare its output with its target.
  bool has_metrics() const;
  /// Whether targets that are not classes must still be whole numbers.
  bool takes_integers() const;
  double weight() const { return weight_; }
  /// The class that does not count, where targets are classes.
  std::optional<int32_t> ignore_index() const { return ignore_index_; }

  bool names_target() const { return target_.has_value(); }
  /// Which of the data's `targets` it reads. Nothing if its target is something else: an input or a layer.
  std::optional<std::string> data_target(const Strings& targets) const;
  /// The position of its target among the data's `inputs`, if it is one of those.
  std::optional<size_t> input_target(const Strings& targets, const Strings& inputs) const;

  /// The layer output that this loss scores.
  Value select_output(Trace& trace, Value model_output) const;
  /// The input or layer output that is its target, as a constant in the shape of `output`.
  Value select_target(Trace& trace, Value output, const Strings& data_targets) const;
  /// Refuses an output that does not fit a target of which one sample has this shape.
  void check_fit(const TensorType& output, const Shape& target) const;
  /// The sum over a batch.
  Value sum(Trace& trace, Value output, Value targets) const;
  /// The same for a language model, whose output is N x L x vocabulary, and then its `token_statistics`.
  std::pair<Value, Value> sum_over_tokens(Value output, Value targets) const;
  /// Whether the mean is over samples, and not over target values.
  bool counts_samples() const { return std::holds_alternative<CustomLoss>(op_); }
  /// What these targets add to the divisor that turns sums into the mean.
  double divisor(std::span<const float> targets) const;

 private:
  config::Place place_;
  std::string name_;
  std::variant<graph::CrossEntropy, graph::PointwiseLoss, CustomLoss> op_;
  std::optional<int32_t> ignore_index_;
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
