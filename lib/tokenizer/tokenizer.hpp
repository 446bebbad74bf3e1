#pragma once

#include <memory>
#include <optional>
#include <span>

#include "tokenizer/text.hpp"

namespace trainer::tokenizer {

/// The ids that a model takes for a text or a pair of them.
struct Encoding {
  std::vector<Id> ids;
  std::vector<bool> is_second_type;
  bool was_cut = false;
};

/// A tokenizer.json. Its methods can be called from any thread, and need valid UTF-8.
class Tokenizer {
 public:
  /// Refuses whatever it does not support, by name.
  explicit Tokenizer(std::string_view json);

  /// One more than the largest id.
  int64_t size() const;
  std::optional<Id> id_of(const std::string& token) const;
  /// Empty for an id that it does not have.
  std::string token_of(Id id) const;
  bool is_special(Id id) const;
  /// What the tokenizer puts before every text.
  const std::vector<Id>& start_tokens() const;

  /// Adds no special tokens.
  Tokens tokenize(std::string_view text) const;
  /// With the special tokens. If that is too long, the longer text is cut first.
  Encoding encode(std::string_view text, std::optional<std::string_view> pair, size_t max_length) const;
  /// Leaves out special tokens.
  std::string decode(std::span<const Id> ids) const;

 private:
  struct Parts;

  std::shared_ptr<const Parts> parts_;
};

}  // namespace trainer::tokenizer
