#pragma once

#include <string>
#include <string_view>

/// UTF-8 text, one code point at a time.
namespace trainer::unicode {

inline constexpr char32_t replacement = 0xFFFD;

char32_t next_beyond_ascii(std::string_view text, size_t& at);

/// The character at `at`, which moves past it. A sequence that is not UTF-8 gives `replacement`.
inline char32_t next(std::string_view text, size_t& at) {
  return static_cast<unsigned char>(text[at]) < 0x80 ? text[at++] : next_beyond_ascii(text, at);
}

/// The character that ends at `at`, which moves to its start.
char32_t previous(std::string_view text, size_t& at);
inline bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

std::string encode(char32_t character);
/// In characters.
size_t length(std::string_view text);
/// Puts `replacement` in place of whatever is not UTF-8.
std::string repaired(std::string_view bytes);

/// Unicode's property White_Space.
bool is_white_space(char32_t character);
/// The end of the white space that starts at `at`, and the start of that which ends there.
size_t skip_space(std::string_view text, size_t at);
size_t skip_space_back(std::string_view text, size_t at);

}  // namespace trainer::unicode
