#pragma once

#include "settings/settings.hpp"

namespace trainer {

/// Replaces the values that a config leaves to data.train, such as `num_classes: auto` and `class_weights:
/// balanced`, with numbers. They are then part of the resolved config, and so of every checkpoint. `parse`
/// reads a config that has none left. The values are also kept among the `attachments`, so that the data is
/// read only once.
void derive_keys(config::Node& tree, config::Attachments& attachments,
                 const std::function<Settings(config::Node&)>& parse);

}  // namespace trainer
