#pragma once

#include <optional>

#include "jinja/value.hpp"

/// Values from text, and as text.
namespace trainer::jinja {

/// Objects keep the order of their keys, which shows in what a template writes.
Value from_json(std::string_view text);

/// The options of Python's `json.dumps`.
struct JsonStyle {
  bool ensure_ascii = false;
  bool sort_keys = false;
  std::optional<std::string> indent;
  std::string item_separator = ", ";
  std::string key_separator = ": ";
};

std::string to_json(const Value& value, const JsonStyle& style = {});
/// Python's `str`.
std::string to_text(const Value& value);

}  // namespace trainer::jinja
