#pragma once

#include <string>

#include "config/node.hpp"

namespace trainer::config {

/// Expands `${NAME}`, `${a.b}` and `${...:-default}` in every scalar; `$${` is a literal `${`.
/// What is put in is never parsed or expanded again.
void expand_references(Node& root);

/// The same for one text, where there are no keys to refer to yet.
std::string expand_environment(const std::string& text, const Place& place);

}  // namespace trainer::config
