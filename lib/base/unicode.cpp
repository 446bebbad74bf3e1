#include "base/unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>

namespace trainer::unicode {
namespace {

utf8proc_ssize_t decode_first(std::string_view bytes, utf8proc_int32_t& character) {
  return utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()), std::ssize(bytes),
                          &character);
}

/// Whether more bytes could make a character of these two or three.
bool is_cut_short(std::string_view bytes) {
  utf8proc_int32_t character = 0;
  return decode_first(std::string(bytes) + "\x80\x80", character) > std::ssize(bytes);
}

}  // namespace

char32_t next_beyond_ascii(std::string_view text, size_t& at) {
  utf8proc_int32_t character = 0;
  if (const utf8proc_ssize_t length = decode_first(text.substr(at), character); length > 0) {
    at += length;
    return character;
  }
  // As in Python and Rust, the start of a character counts as one error, however many bytes it has.
  size_t length = 1;
  while (at + length < text.size() && is_cut_short(text.substr(at, length + 1))) ++length;
  at += length;
  return replacement;
}

char32_t previous(std::string_view text, size_t& at) {
  do {
    --at;
  } while (at > 0 && is_continuation(text[at]));
  size_t start = at;
  return next(text, start);
}

std::string encode(char32_t character) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  return {bytes.begin(),
          bytes.begin() + utf8proc_encode_char(static_cast<utf8proc_int32_t>(character), bytes.data())};
}

size_t length(std::string_view text) { return text.size() - std::ranges::count_if(text, is_continuation); }

std::string repaired(std::string_view bytes) {
  std::string text;
  for (size_t at = 0; at < bytes.size();) text += encode(next(bytes, at));
  return text;
}

bool is_white_space(char32_t character) {
  constexpr char32_t next_line = 0x85;
  if (character <= next_line)
    return character == ' ' || (character >= '\t' && character <= '\r') || character == next_line;
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(character));
  return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

size_t skip_space(std::string_view text, size_t at) {
  for (size_t after = at; at < text.size() && is_white_space(next(text, after));) at = after;
  return at;
}

size_t skip_space_back(std::string_view text, size_t at) {
  for (size_t before = at; at > 0 && is_white_space(previous(text, before));) at = before;
  return at;
}

}  // namespace trainer::unicode
