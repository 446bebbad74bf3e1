#include "jinja/strings.hpp"

#include <utf8proc.h>

#include <cstring>

#include "base/error.hpp"
#include "base/unicode.hpp"

namespace trainer::jinja {
namespace {

/// Python also counts the four separators of ASCII.
bool is_python_space(char32_t character) {
  return unicode::is_white_space(character) || (character >= 0x1C && character <= 0x1F);
}

List split_at_spaces(std::string_view text, int64_t most) {
  Budget::spend(text.size() / 4);
  List parts;
  while (!(text = strip(text, Side::left)).empty()) {
    size_t end = std::ssize(parts) == most ? text.size() : 0;
    for (size_t at = end; at < text.size() && !is_python_space(unicode::next(text, at));) end = at;
    parts.emplace_back(std::string(text.substr(0, end)));
    text.remove_prefix(end);
  }
  return parts;
}

}  // namespace

std::string_view strip(std::string_view text, Side side, std::optional<std::string_view> characters) {
  const auto goes = [&](char32_t character) {
    Budget::spend();
    return characters ? search(*characters, unicode::encode(character)) != std::string_view::npos
                      : is_python_space(character);
  };
  for (size_t at = 0; side != Side::right && !text.empty() && goes(unicode::next(text, at)); at = 0)
    text.remove_prefix(at);
  for (size_t at = text.size(); side != Side::left && at > 0 && goes(unicode::previous(text, at));)
    text = text.substr(0, at);
  return text;
}

size_t search(std::string_view text, std::string_view part, size_t start) {
  if (part.empty()) return start;
  if (start >= text.size()) return std::string_view::npos;
  const auto* found =
      static_cast<const char*>(memmem(&text[start], text.size() - start, part.data(), part.size()));
  const size_t end = found == nullptr ? text.size() : found - text.data();
  Budget::spend(1 + (end - start + part.size()) / Budget::bytes_per_step);
  return found == nullptr ? std::string_view::npos : end;
}

std::string replace(std::string_view text, std::string_view old, std::string_view with, int64_t most) {
  if (old.empty()) refuse("replacing an empty string is not supported");
  std::string result;
  for (size_t at = 0; most != 0 && (at = search(text, old)) != std::string_view::npos; most -= most > 0) {
    Budget::spend_on_bytes(with.size());
    result.append(text.substr(0, at)).append(with);
    text.remove_prefix(at + old.size());
  }
  return result.append(text);
}

List split(std::string_view text, std::optional<std::string_view> separator, int64_t most) {
  if (!separator) return split_at_spaces(text, most);
  if (separator->empty()) refuse("split needs a separator that is not empty");
  List parts;
  for (size_t at = 0;
       std::ssize(parts) != most && (at = search(text, *separator)) != std::string_view::npos;) {
    parts.emplace_back(std::string(text.substr(0, at)));
    text.remove_prefix(at + separator->size());
  }
  parts.emplace_back(std::string(text));
  return parts;
}

List characters_of(std::string_view text) {
  Budget::spend(text.size());
  List characters;
  for (size_t at = 0; at < text.size();) characters.emplace_back(unicode::encode(unicode::next(text, at)));
  return characters;
}

std::string in_case(std::string_view text, Case wanted) {
  Budget::spend(text.size() / 4);
  std::string result;
  for (size_t at = 0; at < text.size();) {
    const bool is_upper = wanted == Case::upper || (wanted == Case::capitalized && at == 0);
    const auto character = static_cast<utf8proc_int32_t>(unicode::next(text, at));
    result += unicode::encode(is_upper ? utf8proc_toupper(character) : utf8proc_tolower(character));
  }
  return result;
}

}  // namespace trainer::jinja
