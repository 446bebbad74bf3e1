#include "base/unicode.hpp"
#include "tokenizer/models.hpp"

namespace trainer::tokenizer {
namespace {

struct WordPiece {
  const Vocabulary& vocabulary;
  Id unknown;
  std::string prefix;
  size_t max_characters;

  void operator()(Piece word, Tokens& tokens) const {
    const size_t before = tokens.size();
    if (unicode::length(word.bytes) <= max_characters && split_greedily(word, tokens)) return;
    tokens.resize(before);
    tokens.push_back(Token::of(unknown, word));
  }

  bool split_greedily(Piece word, Tokens& tokens) const {
    std::string candidate;
    for (size_t begin = 0; begin < word.size();) {
      const size_t marked = begin == 0 ? 0 : prefix.size();
      candidate.assign(prefix, 0, marked).append(word.bytes.substr(begin));
      size_t length = candidate.size();
      std::optional<Id> id;
      while (length > marked && !(id = vocabulary.find({candidate.data(), length})))
        unicode::previous(candidate, length);
      if (!id) return false;
      tokens.push_back(Token::of(*id, word.part(begin, begin + length - marked)));
      begin += length - marked;
    }
    return true;
  }
};

}  // namespace

Model word_piece(const formats::Json& json, const Vocabulary& vocabulary) {
  // The search takes time by the square of a word's length.
  constexpr int64_t max_characters = 1000;
  const int64_t characters = formats::integer_of(json.at("max_input_chars_per_word"));
  if (characters < 0 || characters > max_characters)
    refuse("max_input_chars_per_word must be from 0 to {}", max_characters);
  return WordPiece{vocabulary, vocabulary.at(json.at("unk_token")), json.at("continuing_subword_prefix"),
                   static_cast<size_t>(characters)};
}

}  // namespace trainer::tokenizer
