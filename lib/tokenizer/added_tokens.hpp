#pragma once

#include <bitset>
#include <functional>
#include <unordered_map>

#include "tokenizer/text.hpp"

namespace trainer::tokenizer {

struct AddedToken {
  std::string content;
  Id id = 0;
  bool is_special = false;
  bool is_single_word = false;  ///< It does not match inside a word.
  /// Whether it takes the white space on that side with it.
  bool strips_left = false;
  bool strips_right = false;
};

/// Finds tokens that are never split. At each place the longest wins.
class AddedTokenFinder {
 public:
  /// `spelling` is the token as it stands in the text.
  void add(std::string_view spelling, const AddedToken& token);
  /// Appends those that it finds to `tokens`, and passes what lies between them to `encode_rest`.
  void split(Piece piece, Tokens& tokens, const std::function<void(Piece)>& encode_rest) const;

 private:
  /// The token that starts there and its end, or null.
  std::pair<const AddedToken*, size_t> longest_at(std::string_view text, size_t at) const;

  // A trie. An edge's key is its node, and then its byte.
  std::unordered_map<uint64_t, uint32_t> edges_;
  std::unordered_map<uint32_t, AddedToken> ends_;
  std::bitset<256> first_bytes_;
};

}  // namespace trainer::tokenizer
