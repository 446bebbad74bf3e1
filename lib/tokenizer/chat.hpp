#pragma once

#include "jinja/template.hpp"
#include "tokenizer/tokenizer.hpp"

namespace trainer::tokenizer {

struct Chat {
  jinja::List messages;
  jinja::Value tools = nullptr;
};

/// A chat template, with the variables that Transformers gives it.
class ChatTemplate {
 public:
  /// A chat as text, and where the assistant's replies lie in it.
  struct Rendered {
    std::string text;
    std::vector<jinja::Span> replies;
  };

  /// `special_tokens` has keys such as eos_token. `today` is for templates that write the date.
  ChatTemplate(std::string_view source, jinja::Dict special_tokens, std::time_t today, Tokenizer tokenizer);

  /// Transformers' `apply_chat_template`.
  std::string apply(const Chat& chat, bool adds_generation_prompt) const {
    return render(chat, adds_generation_prompt).text;
  }
  /// A reply is all that the model must write after the generation prompt, up to its end token. Only those
  /// from the message `first` on are listed, and none that has `weight: 0`.
  Rendered with_replies(const Chat& chat, size_t first = 0) const;
  /// Refuses a chat from which a model would not learn what it says: one whose tools the template leaves out,
  /// or with a reply that nothing ends.
  void check_for_training(const Chat& chat, const Rendered& rendered) const;
  /// The special token that closes a reply, if there is one.
  std::optional<Id> end_of_reply() const;

 private:
  jinja::Rendering render(const Chat& chat, bool adds_generation_prompt) const;
  /// The text that the template writes before a reply.
  std::string generation_prompt(const Chat& chat) const;
  /// The position of the reply within the text of its whole turn.
  jinja::Span find_reply(std::string_view turn, std::string_view header, const jinja::Value& message) const;
  /// The special token with which `text` ends, white space aside.
  std::optional<Token> closing_token(std::string_view text) const;

  jinja::Template template_;
  bool writes_tools_;
  bool writes_tool_calls_;
  jinja::Dict special_tokens_;
  std::time_t today_;
  Tokenizer tokenizer_;
};

jinja::Value message_of(const std::string& role, const std::string& content);

}  // namespace trainer::tokenizer
