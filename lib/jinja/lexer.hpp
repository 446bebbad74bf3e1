#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace trainer::jinja {

struct Token {
  enum class Kind { data, begin_output, begin_statement, end_tag, name, string, number, symbol, end };

  Kind kind = Kind::end;
  std::string text;  ///< A string's escapes are resolved.
  int line = 0;
};

/// The last token is `end`. White space around tags goes as under Jinja's trim_blocks and lstrip_blocks.
std::vector<Token> tokenize(std::string_view source);

}  // namespace trainer::jinja
