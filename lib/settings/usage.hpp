#pragma once

#include "settings/settings.hpp"

namespace trainer {

/// What the model and the losses need of the data. Refuses losses that do not fit the data's targets.
data::Usage usage_of(const Settings& settings);

/// The position of a loss's target in `usage`; nothing if its target is an input or a layer.
std::optional<size_t> target_position(const Settings& settings, const nn::Loss& loss,
                                      const data::Usage& usage);

/// For each loss, the shape of its output for the first sample.
std::vector<Shape> output_shapes(const Settings& settings, const data::Dataset& dataset);

/// Class labels that have the shape of their loss's output are really probabilities, such as one-hot rows.
void recognise_probabilities(const Settings& settings, data::Dataset& dataset);

}  // namespace trainer
