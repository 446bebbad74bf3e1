#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// Tokenizers as the `tokenizers` package saves them, with its results.
namespace trainer::tokenizer {

using Id = uint32_t;

/// A part of a text on its way to tokens. Each byte knows the byte of the input that it came from.
struct Piece {
  std::string_view bytes;
  const uint32_t* origins;

  size_t size() const { return bytes.size(); }
  bool empty() const { return bytes.empty(); }
  Piece part(size_t begin, size_t end) const { return {bytes.substr(begin, end - begin), origins + begin}; }
  Piece from(size_t begin) const { return part(begin, size()); }
};

/// Owns a piece.
class Text {
 public:
  /// Normalisers can multiply a text's length.
  static constexpr size_t max_bytes = 256 << 20;

  Text() = default;
  /// The input itself.
  explicit Text(std::string_view input);

  Piece piece() const { return {bytes_, origins_.data()}; }
  void reserve(size_t bytes) {
    bytes_.reserve(bytes);
    origins_.reserve(bytes);
  }
  void append(Piece piece);
  void append(std::string_view bytes, uint32_t origin);

 private:
  void check_size() const;

  std::string bytes_;
  std::vector<uint32_t> origins_;
};

struct Token {
  Id id = 0;
  /// Where its first and its last byte came from.
  uint32_t first = 0;
  uint32_t last = 0;

  static Token of(Id id, Piece piece) { return {id, piece.origins[0], piece.origins[piece.size() - 1]}; }
};

using Tokens = std::vector<Token>;

}  // namespace trainer::tokenizer
