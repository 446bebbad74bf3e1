#pragma once

#include <string>

#include "config/node.hpp"

/// Between Transformers' preprocessor_config.json and a split's `transforms`.
namespace trainer::models {

/// As YAML. Refuses a step that no transform does.
std::string transforms_of_preprocessor(const std::string& json);
/// Nothing if Transformers' image processors cannot do these.
std::optional<std::string> preprocessor_of_transforms(const std::string& transforms_json);

}  // namespace trainer::models
