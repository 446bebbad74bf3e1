#pragma once

#include <cstdint>

#include "tensor/tensor.hpp"

namespace trainer::metrics {

/// What a loss asks the model to predict. This alone decides which metrics the loss can have.
struct Task {
  enum class Kind {
    multiclass,  ///< One class out of several, as for cross_entropy.
    multilabel,  ///< A yes or no for each label, as for bce_with_logits. With one label it is a binary task.
    regression,
    language,  ///< The next token at each position.
    unknown,   ///< Only the loss itself can say how good an output is.
  };

  /// `sample` is the shape of one sample's output in PyTorch's order: the classes or labels, then any pixels.
  static Task multiclass(const Shape& sample, int64_t ignore_index) {
    return {Kind::multiclass, channels_of(sample), element_count(sample) / channels_of(sample),
            sample.size() > 2, ignore_index};
  }
  static Task multilabel(const Shape& sample) {
    return {Kind::multilabel, channels_of(sample), element_count(sample) / channels_of(sample),
            sample.size() > 2};
  }
  /// Each value of a sample is an output with an r2 of its own. An empty shape pools all values as one
  /// output.
  static Task regression(const Shape& sample) { return {Kind::regression, element_count(sample)}; }

  bool has_classes() const { return kind == Kind::multiclass || kind == Kind::multilabel; }
  bool is_per_pixel() const { return is_image && pixels > 1; }

  Kind kind;
  int64_t outputs;     ///< The number of classes, labels or values.
  int64_t pixels = 1;  ///< Or the steps of a sequence, in a typical sample. Batches may differ.
  bool is_image = false;
  int64_t ignore_index = -1;  ///< The target that does not count, in a multiclass task.

 private:
  static int64_t channels_of(const Shape& sample) { return sample.empty() ? 1 : sample[0]; }
};

}  // namespace trainer::metrics
