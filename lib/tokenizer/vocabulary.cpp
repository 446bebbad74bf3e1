#include "tokenizer/vocabulary.hpp"

namespace trainer::tokenizer {

Vocabulary::Vocabulary(const formats::Json& json) {
  ids_.reserve(json.size());
  for (const auto& [token, given] : json.get_ref<const formats::Json::object_t&>()) {
    if (token.size() > max_token_bytes) refuse("a token is over the limit of {} bytes", max_token_bytes);
    const Id id = parse_id(given);
    tokens_[id] = storage_.emplace_back(token);
    ids_[storage_.back()] = id;
    end_ = std::max(end_, id + 1);
  }
}

Id Vocabulary::at(const std::string& token) const {
  if (const auto id = find(token)) return *id;
  refuse("the token {} is not in its vocabulary", token);
}

std::string_view Vocabulary::token_of(Id id) const { return tokens_.contains(id) ? tokens_.at(id) : ""; }

Id Vocabulary::parse_id(const formats::Json& json) {
  const int64_t id = formats::integer_of(json);
  if (id < 0 || id >= max_size) refuse("the id {} is not from 0 to the limit of {}", id, max_size - 1);
  return static_cast<Id>(id);
}

}  // namespace trainer::tokenizer
