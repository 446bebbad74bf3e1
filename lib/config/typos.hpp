#pragma once

#include <string_view>

#include "config/node.hpp"

namespace trainer::config {

/// Refuses the slips that a YAML parser accepts, or blames on a later line: an unclosed quote or
/// bracket, tab indentation, `key:value` without a space.
void refuse_typos(std::string_view yaml, const std::shared_ptr<const Source>& source);

}  // namespace trainer::config
