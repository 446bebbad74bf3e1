#pragma once

#include <optional>

#include "base/text.hpp"

/// Names that people type: of classes, columns and files.
namespace trainer {

/// Valid UTF-8 with accents composed, which macOS leaves apart.
std::string composed(std::string_view name);
/// What names have in common that differ only in letter case, in how accents are stored, or in outer spaces.
std::string folded(std::string_view name);
/// The position of `name`, or else of the only one that folds to the same.
std::optional<size_t> find_name(const Strings& names, std::string_view name);

}  // namespace trainer
