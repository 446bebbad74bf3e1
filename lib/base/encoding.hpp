#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace trainer {

bool is_utf8(std::string_view bytes);

/// A byte for each character; nothing if one is past U+00FF.
std::optional<std::string> to_latin1(std::string_view utf8);

/// Decodes UTF-8, UTF-16 or Windows-1252 to UTF-8 with no byte order mark and Unix line ends.
/// Nothing if the bytes are not text.
std::optional<std::string> as_text(std::string_view bytes);
/// The same, but refuses `file` then.
std::string decode_text(std::string_view bytes, const Path& file);

}  // namespace trainer
