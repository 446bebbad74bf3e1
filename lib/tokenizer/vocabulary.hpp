#pragma once

#include <deque>
#include <unordered_map>

#include "formats/json.hpp"
#include "tokenizer/text.hpp"

namespace trainer::tokenizer {

class Vocabulary {
 public:
  /// Targets travel as floats, which hold whole numbers up to here.
  static constexpr int64_t max_size = 1 << 24;
  static constexpr size_t max_token_bytes = 4096;

  /// From a map of tokens to ids.
  explicit Vocabulary(const formats::Json& json);
  Vocabulary(const Vocabulary&) = delete;
  Vocabulary& operator=(const Vocabulary&) = delete;

  size_t count() const { return ids_.size(); }
  /// One more than the largest id.
  Id end() const { return end_; }

  std::optional<Id> find(std::string_view token) const {
    const auto found = ids_.find(token);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
  }
  /// Refuses a token that it lacks.
  Id at(const std::string& token) const;
  /// Empty for an id that it lacks.
  std::string_view token_of(Id id) const;

  static Id parse_id(const formats::Json& json);

 private:
  std::deque<std::string> storage_;
  std::unordered_map<std::string_view, Id> ids_;
  std::unordered_map<Id, std::string_view> tokens_;
  Id end_ = 0;
};

}  // namespace trainer::tokenizer
