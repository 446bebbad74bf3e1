#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace trainer {

bool is_utf8(std::string_view bytes);

/// The first line that is not UTF-8 in a file that mostly is. A TextDecoder would take all of such a file for
/// Windows-1252.
std::optional<int64_t> find_damaged_utf8(const Path& file);

/// Encodes each character as one byte. Returns nothing if a character is past U+00FF.
std::optional<std::string> to_latin1(std::string_view utf8);

/// Decodes UTF-8, UTF-16 or Windows-1252 to UTF-8, with Unix line ends and no byte order mark. It works block
/// by block, so a large file is never in memory as a whole. A copy of a decoder continues from the same
/// position.
class TextDecoder {
 public:
  /// Returns up to `count` bytes, starting at `offset`.
  using Read = std::function<std::string(size_t offset, size_t count)>;

  /// Reads the input once to detect its encoding: Windows-1252 is assumed if it is not valid Unicode. Returns
  /// nothing for binary data.
  static std::optional<TextDecoder> open(const Read& read);
  /// Like `open`, but throws InputError if the file cannot be read or is not text.
  static TextDecoder open_file(const Path& file);

  bool is_windows_1252() const;
  /// Returns false at the end of the input, or at bytes that cannot be decoded.
  bool append_block(std::string& text);
  std::string read_rest();

 private:
  TextDecoder(Read read, const char* encoding) : read_(std::move(read)), encoding_(encoding) {}

  Read read_;
  const char* encoding_;
  size_t offset_ = 0;
  bool follows_carriage_return_ = false;
};

/// Decodes a whole buffer. Returns nothing for binary data.
std::optional<std::string> as_text(std::string_view bytes);
/// Like `as_text`, but throws an InputError that names `file` for binary data.
std::string decode_text(std::string_view bytes, const Path& file);

}  // namespace trainer
