#pragma once

#include <optional>
#include <vector>

#include "config/reader.hpp"
#include "data/usage.hpp"
#include "nn/trace.hpp"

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

/// The arithmetic of one type of loss. Classes lie along axis 1.
struct Criterion {
  /// Gives terms whose first axis is the batch, and whose sum is the loss before its division.
  using Terms = std::function<Value(Trace& trace, Value output, Value target)>;
  /// What the sum is divided by. Labels count by their class's weight, and a distribution counts as one
  /// label.
  enum class Divisor { values, labels, samples, samples_and_classes };

  std::string type;
  std::optional<Task> task;
  data::TargetUsage::Kind target = data::TargetUsage::Kind::values;
  Divisor divisor = Divisor::values;
  Terms terms;
  Terms terms_for_layer;           ///< Only where a layer's output is read otherwise than the data's target.
  std::optional<graph::Op> fused;  ///< One kernel for the sum, on class labels or on values.
  std::vector<float> class_weights;
  std::optional<int32_t> ignore_index;
  bool takes_integers = false;
};

/// With `has_masks`, ignore_index defaults to 255, which mask files use for pixels that do not count.
Criterion parse_criterion(const config::Section& keys, bool has_masks, const ParseCustomLoss& parse_custom);

}  // namespace trainer::nn
