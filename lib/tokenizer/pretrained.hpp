#pragma once

#include <map>
#include <mutex>

#include "hub/location.hpp"
#include "tokenizer/chat.hpp"

namespace trainer::tokenizer {

/// A tokenizer with what Transformers keeps beside it: the roles of its special tokens, and its chat
/// template. Its files travel with the config, and are parsed only when they are needed.
class PretrainedTokenizer {
 public:
  using Files = std::map<std::string, std::string>;

  /// The config's `tokenizer`.
  static std::shared_ptr<const PretrainedTokenizer> parse(const config::Value& value);
  /// The tokenizer in the folder that `value` names. Null if there is none.
  static std::shared_ptr<const PretrainedTokenizer> find(const config::Value& value);

  /// `files` are by name. `today` is the time that the chat template takes for now.
  PretrainedTokenizer(std::string name, Files files, std::time_t today = 0);

  const std::string& name() const { return name_; }
  const Tokenizer& tokenizer() const { return parsed().tokenizer; }
  /// Refuses a tokenizer that has none.
  Id end_token() const;
  /// The end token, and any others that the model's folder lists.
  std::vector<Id> stop_tokens() const { return parsed().stop_tokens; }
  /// The token for a role such as "pad_token".
  std::optional<Id> special_token(const std::string& role) const;
  /// Refuses a tokenizer that has none.
  const ChatTemplate& chat_template() const;

  /// The ids of a text for a language model: after the start tokens, unless it has those itself.
  Tokens tokenize_with_start(std::string_view text) const;

  /// All that its results depend on.
  std::string fingerprint() const;
  /// The files from which `AutoTokenizer` makes the same tokenizer, for a model with these inputs and
  /// positions.
  Files files_to_export(const Strings& inputs, int64_t max_positions) const;

 private:
  struct Parsed {
    Tokenizer tokenizer;
    std::map<std::string, std::string> special_tokens;
    std::vector<Id> stop_tokens;
    std::string chat_template;
  };

  const Parsed& parsed() const;
  Parsed parse_files() const;

  std::string name_;
  Files files_;
  std::time_t today_;
  mutable std::mutex mutex_;
  mutable std::optional<Parsed> parsed_;
  mutable std::optional<ChatTemplate> chat_template_;
};

using TokenizerPointer = std::shared_ptr<const PretrainedTokenizer>;

}  // namespace trainer::tokenizer
