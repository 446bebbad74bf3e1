#pragma once

#include <stdexcept>

#include "formats/json.hpp"
#include "tokenizer/tokenizer.hpp"

namespace trainer::test {

/// Throws InputError if the tokenizer is refused. Any other exception means a fault.
inline void check_tokenizer(std::string_view json) {
  const auto tokenizer = formats::reading("tokenizer.json", [&] { return tokenizer::Tokenizer(json); });
  // A file brings a text of its own, so that a fuzzer can vary both.
  const formats::Json own = formats::member(formats::parse_json(json), "text");
  const std::string text = own.is_string() ? own.get<std::string>() : "";
  std::vector<tokenizer::Id> ids;
  for (const tokenizer::Token& token : tokenizer.tokenize(text)) {
    if (token.id >= tokenizer.size()) throw std::logic_error("an id is outside the vocabulary");
    if (std::max(token.first, token.last) >= text.size())
      throw std::logic_error("a token is outside the text");
    ids.push_back(token.id);
  }
  tokenizer.decode(ids);
  constexpr size_t max_length = 9;
  const tokenizer::Encoding pair = tokenizer.encode(text, text, max_length);
  if (pair.ids.size() > max_length || pair.ids.size() != pair.is_second_type.size())
    throw std::logic_error("a pair is not cut to its length");
}

}  // namespace trainer::test
