#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace trainer::metrics {

/// One batch of a model's outputs with their targets, both row-major in PyTorch's shape.
struct Predictions {
  int64_t samples;
  /// N x C x pixels. For classes and labels they are logits.
  std::span<const float> outputs;
  /// N x pixels class indices in a multiclass task, and otherwise one for each output.
  std::span<const float> targets;
  /// In place of a language model's outputs: the sum of the negative log likelihoods, the number of right
  /// predictions, and the number of targets.
  std::array<double, 3> token_sums{};

  /// Of one sample.
  int64_t pixels(int64_t channels) const { return std::ssize(outputs) / (samples * channels); }
};

/// From N x C x pixels logits or probabilities to N x pixels classes. The first of equals wins.
inline std::vector<float> likeliest_classes(std::span<const float> values, int64_t samples, int64_t classes) {
  const int64_t pixels = std::ssize(values) / (samples * classes);
  std::vector<float> labels(samples * pixels);
  for (int64_t i = 0; i < std::ssize(labels); ++i) {
    const float* first = &values[i / pixels * classes * pixels + i % pixels];
    int64_t best = 0;
    for (int64_t c = 1; c < classes; ++c) best = first[c * pixels] > first[best * pixels] ? c : best;
    labels[i] = static_cast<float>(best);
  }
  return labels;
}

/// A soft target of a multilabel task counts as the nearer of 0 and 1.
inline bool is_positive(float target) { return target > 0.5F; }

}  // namespace trainer::metrics
