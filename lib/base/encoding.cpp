#include "base/encoding.hpp"

#include <iconv.h>
#include <utf8proc.h>

#include <cstdint>

#include "base/error.hpp"

namespace trainer {
namespace {

std::optional<std::string> convert(std::string bytes, const char* from, const char* to, size_t most_bytes) {
  iconv_t converter = iconv_open(to, from);
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  std::string text(most_bytes, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) return std::nullopt;
  text.resize(text.size() - out_left);
  return text;
}

std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding) {
  auto text = convert(std::string(bytes), encoding, "UTF-8", bytes.size() * 3);
  // glibc lets code points past Unicode's last through.
  return text && is_utf8(*text) ? std::move(text) : std::nullopt;
}

const char* likely_encoding(std::string_view bytes) {
  if (bytes.size() < 2) return "UTF-8";
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') return "UTF-16BE";
  return "UTF-8";
}

}  // namespace

bool is_utf8(std::string_view bytes) {
  while (!bytes.empty()) {
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()),
                                                     std::ssize(bytes), &character);
    if (length <= 0) return false;
    bytes.remove_prefix(length);
  }
  return true;
}

std::optional<std::string> to_latin1(std::string_view utf8) {
  return convert(std::string(utf8), "UTF-8", "ISO-8859-1", utf8.size());
}

std::optional<std::string> as_text(std::string_view bytes) {
  auto decoded = to_utf8(bytes, likely_encoding(bytes));
  if (!decoded) decoded = to_utf8(bytes, "CP1252");
  if (!decoded || decoded->find('\0') != std::string::npos) return std::nullopt;
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string_view rest = *decoded;
  while (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
  std::string text;
  for (size_t i = 0; i < rest.size(); ++i) {
    if (rest.substr(i, 2) != "\r\n") text += rest[i] == '\r' ? '\n' : rest[i];
  }
  return text;
}

std::string decode_text(std::string_view bytes, const Path& file) {
  auto text = as_text(bytes);
  if (!text) refuse("{} is not a text file", file.string());
  return std::move(*text);
}

}  // namespace trainer
