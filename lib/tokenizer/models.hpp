#pragma once

#include <functional>

#include "tokenizer/vocabulary.hpp"

namespace trainer::tokenizer {

/// Appends the tokens of a word that is not empty.
using Model = std::function<void(Piece word, Tokens& tokens)>;

/// The vocabulary must outlive these.
Model byte_pair_encoding(const formats::Json& json, const Vocabulary& vocabulary);
Model word_piece(const formats::Json& json, const Vocabulary& vocabulary);

}  // namespace trainer::tokenizer
