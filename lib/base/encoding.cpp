#include "base/encoding.hpp"

#include <iconv.h>
#include <unistd.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>

#include "base/error.hpp"

namespace trainer {
namespace {

constexpr const char* utf8_name = "UTF-8";
constexpr const char* windows_name = "CP1252";

/// The length of the longest prefix of `bytes` that is valid UTF-8. iconv cannot do this: glibc's accepts
/// code points past U+10FFFF, and it would slow the reading of large tables, which skip ASCII eight bytes at
/// a time here.
size_t utf8_prefix(std::string_view bytes) {
  constexpr uint64_t high_bits = 0x8080808080808080;
  size_t at = 0;
  while (at < bytes.size()) {
    uint64_t word = high_bits;
    if (at + sizeof(word) <= bytes.size()) std::memcpy(&word, &bytes[at], sizeof(word));
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t length =
        (word & high_bits) == 0
            ? utf8proc_ssize_t{sizeof(word)}
            : utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(&bytes[at]),
                               static_cast<utf8proc_ssize_t>(bytes.size() - at), &character);
    if (length <= 0) break;
    at += length;
  }
  return at;
}

/// Converts the longest valid prefix of `bytes` in place. Returns the number of input bytes consumed.
size_t convert(std::string& bytes, const char* from, const char* to) {
  constexpr size_t max_growth = 3;
  iconv_t converter = iconv_open(to, from);
  if (reinterpret_cast<intptr_t>(converter) == -1) return 0;
  std::string text(max_growth * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  const size_t used = bytes.size() - in_left;
  text.resize(text.size() - out_left);
  bytes = std::move(text);
  return used;
}

/// UTF-16 is recognised by its byte order mark, or by the zero byte in an ASCII first character.
const char* unicode_encoding_of(std::string_view bytes) {
  if (bytes.size() < 2) return utf8_name;
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') return "UTF-16BE";
  return utf8_name;
}

[[noreturn]] void refuse_as_binary(const Path& file) { refuse("{} is not a text file", file.string()); }

}  // namespace

bool is_utf8(std::string_view bytes) { return utf8_prefix(bytes) == bytes.size(); }

std::optional<int64_t> find_damaged_utf8(const Path& file) {
  const Bytes mapped = map_file(file);
  const std::string_view bytes = mapped.view;
  const size_t first_error = utf8_prefix(bytes);
  if (first_error == bytes.size() || unicode_encoding_of(bytes) != utf8_name) return std::nullopt;
  int64_t balance = 0;
  for (std::string_view rest = bytes; !rest.empty();) {
    const size_t valid = utf8_prefix(rest);
    balance += std::ranges::count_if(rest.substr(0, valid), [](unsigned char byte) { return byte >= 0xC0; });
    if (valid < rest.size()) --balance;
    rest.remove_prefix(std::min(valid + 1, rest.size()));
  }
  return balance < 0 ? std::nullopt
                     : std::optional(1 + std::ranges::count(bytes.substr(0, first_error), '\n'));
}

std::optional<std::string> to_latin1(std::string_view utf8) {
  std::string bytes(utf8);
  return convert(bytes, utf8_name, "ISO-8859-1") == utf8.size() ? std::optional(bytes) : std::nullopt;
}

std::optional<TextDecoder> TextDecoder::open(const Read& read) {
  for (const char* encoding : {unicode_encoding_of(read(0, 2)), windows_name}) {
    TextDecoder trial(read, encoding);
    for (std::string block; trial.append_block(block); block.clear()) {
      if (block.find('\0') != std::string::npos) return std::nullopt;
    }
    if (read(trial.offset_, 1).empty()) return TextDecoder(read, encoding);
  }
  return std::nullopt;
}

TextDecoder TextDecoder::open_file(const Path& file) {
  const std::shared_ptr<std::FILE> input = open_regular_input(file);
  auto decoder = open([input, file](size_t offset, size_t count) {
    std::string bytes(count, '\0');
    const ssize_t length = pread(fileno(input.get()), bytes.data(), count, static_cast<off_t>(offset));
    if (length < 0) refuse("cannot read {}: {}", file.string(), std::strerror(errno));
    bytes.resize(length);
    return bytes;
  });
  if (!decoder) refuse_as_binary(file);
  return std::move(*decoder);
}

bool TextDecoder::is_windows_1252() const { return std::string_view(encoding_) == windows_name; }

bool TextDecoder::append_block(std::string& text) {
  constexpr size_t block_bytes = 64 << 10;
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string block = read_(offset_, block_bytes);
  // A character that is cut by the end of the block is left for the next block.
  const size_t used = encoding_ == utf8_name ? utf8_prefix(block) : convert(block, encoding_, utf8_name);
  if (used == 0) return false;
  std::string_view rest(block.data(), encoding_ == utf8_name ? used : block.size());
  while (offset_ == 0 && rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
  offset_ += used;
  while (!rest.empty()) {
    if (follows_carriage_return_ && rest.starts_with('\n')) rest.remove_prefix(1);
    const size_t end = rest.find('\r');
    text += rest.substr(0, end);
    follows_carriage_return_ = end != std::string_view::npos;
    if (!follows_carriage_return_) break;
    text += '\n';
    rest.remove_prefix(end + 1);
  }
  return true;
}

std::string TextDecoder::read_rest() {
  std::string text;
  while (append_block(text)) {
  }
  return text;
}

std::optional<std::string> as_text(std::string_view bytes) {
  auto decoder = TextDecoder::open(
      [bytes](size_t offset, size_t count) { return std::string(bytes.substr(offset, count)); });
  return decoder ? std::optional(decoder->read_rest()) : std::nullopt;
}

std::string decode_text(std::string_view bytes, const Path& file) {
  auto text = as_text(bytes);
  if (!text) refuse_as_binary(file);
  return std::move(*text);
}

}  // namespace trainer
