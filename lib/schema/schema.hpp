#pragma once

#include <string>

namespace trainer::schema {

/// Draft 7, which editors know best. No key is required, since another layer may give it.
std::string json_schema();

/// docs/reference.md.
std::string markdown_reference();

}  // namespace trainer::schema
