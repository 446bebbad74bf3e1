#pragma once

#include <optional>

#include "jinja/value.hpp"

/// The methods of Python's `str`, on UTF-8.
namespace trainer::jinja {

enum class Side { left, right, both };

/// Without `characters` it strips white space.
std::string_view strip(std::string_view text, Side side, std::optional<std::string_view> characters = {});
/// Where `part` first occurs from `start` on, in linear time; npos if it does not.
size_t search(std::string_view text, std::string_view part, size_t start = 0);
/// A negative `most` is no limit.
std::string replace(std::string_view text, std::string_view old, std::string_view with, int64_t most = -1);
/// Without a separator it splits at runs of white space.
List split(std::string_view text, std::optional<std::string_view> separator, int64_t most);
List characters_of(std::string_view text);

enum class Case { lower, upper, capitalized };
std::string in_case(std::string_view text, Case wanted);

}  // namespace trainer::jinja
