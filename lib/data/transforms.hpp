#pragma once

#include <functional>
#include <span>
#include <vector>

#include "config/reader.hpp"
#include "data/batch.hpp"
#include "data/sample.hpp"
#include "kernels/random.hpp"

namespace trainer::data {

/// The part of a sample that a transform works on.
struct SampleView {
  Input& input;
  std::span<Target> targets;  ///< Those that are masks of `input` follow its geometry.
};

/// Without `random`, a random transform makes its neutral choice: no flip, the central crop.
using Transform = std::function<void(SampleView sample, kernels::RandomStream* random)>;

/// What a transform does without `random`.
enum class Unaugmented { same, central, skipped };

/// Each list has one value, or one for each channel.
struct Normalization {
  std::vector<double> means;
  std::vector<double> deviations;
};

/// One item of a split's `transforms`.
struct TransformStep {
  Transform apply;
  config::Place place;
  Strings inputs;  ///< As the config names them, if it does.
  Unaugmented unaugmented{};
  std::optional<Normalization> normalization;  ///< If that is what it does.
  bool pads = false;

  /// The positions of the inputs that it applies to: those that it names, or else the only one, or else all
  /// images.
  std::vector<size_t> choose_inputs(const TensorSpecs& available) const;
};

TransformStep parse_transform(const config::Section& keys);

}  // namespace trainer::data
