#include "base/names.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <memory>

#include "base/encoding.hpp"

namespace trainer {
namespace {

bool is_ascii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 0x80; });
}

/// Nothing if the text is not UTF-8.
std::optional<std::string> mapped(std::string_view text, int options) {
  utf8proc_uint8_t* result = nullptr;
  const utf8proc_ssize_t length =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &result,
                   static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<void, decltype(&std::free)> owner(result, std::free);
  if (length < 0) return std::nullopt;
  return std::string(reinterpret_cast<const char*>(result), length);
}

}  // namespace

std::string composed(std::string_view name) {
  if (is_ascii(name)) return std::string(name);
  if (auto text = mapped(name, 0)) return *text;
  if (auto text = as_text(name)) return *text;
  std::string escaped;
  for (const unsigned char c : name)
    escaped += c < 0x80 ? std::string(1, static_cast<char>(c)) : "%" + std::to_string(c);
  return escaped;
}

std::string folded(std::string_view name) {
  if (is_ascii(name)) return lowercase(trim(name));
  return std::string(trim(mapped(composed(name), UTF8PROC_CASEFOLD | UTF8PROC_COMPAT).value_or("")));
}

std::optional<size_t> find_name(const Strings& names, std::string_view name) {
  const auto exact = std::find(names.begin(), names.end(), composed(name));
  if (exact != names.end()) return exact - names.begin();
  const auto is_alike = [wanted = folded(name)](const std::string& other) { return folded(other) == wanted; };
  if (std::count_if(names.begin(), names.end(), is_alike) != 1) return std::nullopt;
  return std::find_if(names.begin(), names.end(), is_alike) - names.begin();
}

}  // namespace trainer
