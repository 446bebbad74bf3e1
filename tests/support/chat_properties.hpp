#pragma once

#include <stdexcept>

#include "jinja/json.hpp"
#include "tokenizer/pretrained.hpp"

namespace trainer::test {

/// A tokenizer of a few letters and an end token, with a chat template.
inline tokenizer::TokenizerPointer tokenizer_with(const std::string& chat_template) {
  constexpr const char* json = R"({"model": {"vocab": {"a": 0, "b": 1, " ": 2, "ab": 3}, "merges": ["a b"]},
    "added_tokens": [{"content": "</s>", "special": true, "single_word": false, "lstrip": false, "rstrip": false,
                      "normalized": false}]})";
  return std::make_shared<const tokenizer::PretrainedTokenizer>(
      "test", tokenizer::PretrainedTokenizer::Files{{"tokenizer.json", json},
                                                    {"chat_template.jinja", chat_template}});
}

/// Throws InputError if the template is refused. Any other exception means a fault.
inline void check_chat_template(const std::string& source) {
  static const jinja::Value messages = jinja::from_json(R"([
    {"role": "system", "content": " a\n"}, {"role": "user", "content": "café"},
    {"role": "assistant", "content": "ab", "tool_calls": [{"function": {"name": "b", "arguments": {"a": [1.5]}}}]},
    {"role": "user", "content": [{"type": "text", "text": "b"}]}, {"role": "assistant", "content": "ba"}])");
  const auto [text, replies] = tokenizer_with(source)->chat_template().with_replies({messages.list()});
  for (const auto& [begin, end] : replies) {
    if (begin > end || end > text.size()) throw std::logic_error("a reply is outside the chat");
  }
}

}  // namespace trainer::test
