#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace trainer {

bool is_utf8(std::string_view bytes);

/// Decodes UTF-8, UTF-16 or Windows-1252 to UTF-8 with no byte order mark and Unix line ends.
/// Nothing if the bytes are not text.
std::optional<std::string> decode_text(std::string_view bytes);

}  // namespace trainer
