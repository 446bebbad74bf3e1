#pragma once

#include "data/text/records.hpp"
#include "tokenizer/pretrained.hpp"

namespace trainer::data {

/// A token as the cache stores it: its id, and two flags above that.
namespace stored_token {
inline constexpr uint32_t is_target = 1U << 31;
inline constexpr uint32_t is_second_type = 1U << 30;
inline constexpr uint32_t id_bits = is_second_type - 1;
}  // namespace stored_token

struct EncodedRecord {
  std::vector<uint32_t> tokens;  ///< Empty for a row that has no target.
  std::string label;
  Strings unread_fields;
  bool was_cut = false;
  bool is_chat = false;
};

/// Turns records into tokens. It can be used from any thread.
struct TextEncoder {
  tokenizer::TokenizerPointer tokenizer;
  TextFields fields;
  int64_t max_length = 0;
  bool classifies = false;
  bool is_for_prediction = false;  ///< Then a row needs no label and no target, and gets no end token.

  EncodedRecord encode(const TextRecord& record) const;

 private:
  EncodedRecord encode_document(const TextRecord& part) const;
  EncodedRecord encode_labelled(const jinja::Value& row) const;
  EncodedRecord encode_for_language(const jinja::Value& row) const;
  /// `prompt`, and then the field `name` as its targets.
  EncodedRecord encode_completion(const jinja::Value& row, const std::string& prompt, const char* name) const;
  /// The tokens from byte `first_target` on are targets.
  EncodedRecord encode_text(const std::string& text, size_t first_target) const;
  EncodedRecord encode_chat(const jinja::Value& row, jinja::List messages, size_t first_target) const;
};

/// A record's fields. Refuses one that is no object.
jinja::Value fields_of(const TextRecord& record);

}  // namespace trainer::data
