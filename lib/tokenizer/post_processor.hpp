#pragma once

#include <span>

#include "formats/json.hpp"
#include "tokenizer/text.hpp"

namespace trainer::tokenizer {

/// Puts special tokens around one text, or around a pair.
class PostProcessor {
 public:
  struct Part {
    enum class Kind { special, first_text, second_text };

    Kind kind = Kind::special;
    Id id = 0;  ///< Of a special token.
    bool is_second_type = false;
  };

  explicit PostProcessor(const formats::Json& json);

  const std::vector<Part>& parts(bool is_pair) const { return is_pair ? pair_ : single_; }
  /// The special tokens that come before a single text.
  std::vector<Id> start_tokens() const;

 private:
  std::vector<Part> single_{{Part::Kind::first_text}};
  std::vector<Part> pair_{{Part::Kind::first_text}, {Part::Kind::second_text, 0, true}};
};

}  // namespace trainer::tokenizer
