#pragma once

#include <functional>
#include <memory>
#include <string>

#include "formats/json.hpp"

namespace trainer::tokenizer {

using formats::Json;

/// A regular expression on UTF-8. It can be used from any thread.
class Pattern {
 public:
  /// `expression` is in Oniguruma's syntax. It is refused where that differs from PCRE2's.
  explicit Pattern(const std::string& expression);
  static Pattern literal(std::string_view text);
  /// From {"String": ...} or {"Regex": ...}.
  static Pattern parse(const Json& json);

  /// Calls visit(begin, end) on each match that is not empty. `text` must be valid.
  void for_each_match(std::string_view text, const std::function<void(size_t, size_t)>& visit) const;

 private:
  std::shared_ptr<void> code_;
};

/// The parts of a `Sequence`, with those of any within it; or else just the part itself. Null has none.
std::vector<const Json*> steps_of(const Json& part, const char* list_key);

}  // namespace trainer::tokenizer
