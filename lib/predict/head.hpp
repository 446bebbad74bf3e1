#pragma once

#include <span>

#include "data/metadata.hpp"
#include "nn/loss.hpp"

namespace trainer::predict {

/// An output of the model that is predicted, and what its values mean.
struct Head {
  std::string name;  ///< Its loss's, which may be empty.
  Shape shape;       ///< Of the first sample's output.
  nn::Task task = nn::Task::regression;
  data::TargetMetadata target;
  bool has_label = false;
};

/// What one head gives for one sample, row-major.
struct Output {
  Shape shape;
  std::span<const float> values;

  static Output of_sample(const HostTensor& batch, int64_t index) {
    const Shape shape = without_batch(batch.type.shape);
    return {shape, batch.as<float>().subspan(index * element_count(shape), element_count(shape))};
  }
};

/// What is known of one sample.
struct Prediction {
  std::vector<Output> outputs;                 ///< One for each head.
  std::vector<std::span<const float>> labels;  ///< The same, and empty for a head without `has_label`.
  float loss = 0;
  data::Placement placement;
};

}  // namespace trainer::predict
