#include "tokenizer/byte_level.hpp"

#include <algorithm>
#include <array>

#include "base/unicode.hpp"

namespace trainer::tokenizer {
namespace {

constexpr size_t byte_values = 256;

/// A byte that is a printable character of Latin-1 stands for itself. The others are numbered from 256 on.
const std::array<std::string, byte_values> alphabet = [] {
  std::array<std::string, byte_values> letters;
  char32_t spare = byte_values;
  for (char32_t byte = 0; byte < byte_values; ++byte) {
    const bool is_printable = (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte != 0xAD);
    letters[byte] = unicode::encode(is_printable ? byte : spare++);
  }
  return letters;
}();

}  // namespace

const std::string& letter_of_byte(unsigned char byte) { return alphabet[byte]; }

std::optional<std::string> bytes_of_letters(std::string_view token) {
  std::string bytes;
  for (size_t at = 0; at < token.size();) {
    const auto* letter = std::ranges::find(alphabet, unicode::encode(unicode::next(token, at)));
    if (letter == alphabet.end()) return std::nullopt;
    bytes += static_cast<char>(letter - alphabet.begin());
  }
  return bytes;
}

}  // namespace trainer::tokenizer
