#pragma once

#include <nlohmann/json.hpp>

#include "config/node.hpp"

namespace trainer::config {

/// `node` must have been read, so that its scalars have their types.
nlohmann::ordered_json to_json(const Node& node);
/// Leaves out the members that are null, which is how a config says that a key is not set.
Node from_json(const nlohmann::json& json, const Origin& origin);

}  // namespace trainer::config
