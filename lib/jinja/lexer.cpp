#include "jinja/lexer.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/error.hpp"
#include "base/unicode.hpp"
#include "jinja/strings.hpp"

namespace trainer::jinja {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_in_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

class Lexer {
 public:
  explicit Lexer(std::string_view source) : rest_(source) {
    while (!rest_.empty()) {
      take_data();
      if (!rest_.empty()) take_tag();
    }
    add(Token::Kind::end, "the end");
  }

  std::vector<Token> tokens;

 private:
  void add(Token::Kind kind, std::string_view text) { tokens.push_back({kind, std::string(text), line_}); }

  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    rest_.remove_prefix(taken.size());
    if (!taken.empty()) is_at_line_start_ = taken.back() == '\n';
    return taken;
  }

  bool skip(std::string_view text) { return rest_.starts_with(text) && !take(text.size()).empty(); }

  size_t count_while(size_t at, bool (*test)(char)) const {
    while (at < rest_.size() && test(rest_[at])) ++at;
    return at;
  }

  void skip_space() { take(rest_.size() - strip(rest_, Side::left).size()); }

  size_t next_tag() const {
    size_t at = rest_.find('{');
    while (at != std::string_view::npos && rest_.substr(at + 1, 1).find_first_of("{%#") != 0)
      at = rest_.find('{', at + 1);
    return at;
  }

  void take_data() {
    const bool starts_line = is_at_line_start_;
    std::string_view data = take(next_tag());
    const std::string_view tag = rest_.substr(0, 3);
    if (tag.ends_with('-')) {
      data = strip(data, Side::right);
    } else if (!tag.empty() && !tag.starts_with("{{") && !tag.ends_with('+')) {
      const size_t line = data.rfind('\n') + 1;
      if ((line > 0 || starts_line) && strip(data.substr(line), Side::left).empty())
        data = data.substr(0, line);
    }
    if (!data.empty()) add(Token::Kind::data, data);
  }

  void take_tag() {
    const char opener = take(2)[1];
    if (!skip("-")) skip("+");
    if (opener == '#') return skip_comment();
    add(opener == '{' ? Token::Kind::begin_output : Token::Kind::begin_statement, "a tag");
    // Within a dict, }} closes two of them and not the tag.
    int open_braces = 0;
    for (skip_space(); open_braces > 0 || !skip_closer(opener == '{' ? "}}" : "%}"); skip_space()) {
      if (rest_.empty()) refuse("line {}: a tag is not closed", line_);
      open_braces += rest_[0] == '{' ? 1 : rest_[0] == '}' ? -1 : 0;
      take_word();
    }
    add(Token::Kind::end_tag, "the end of the tag");
  }

  void skip_comment() {
    const size_t end = rest_.find("#}");
    if (end == std::string_view::npos) refuse("line {}: a comment is not closed", line_);
    take(end > 0 && (rest_[end - 1] == '-' || rest_[end - 1] == '+') ? end - 1 : end);
    skip_closer("#}");
  }

  bool skip_closer(const std::string& closer) {
    if (skip("-" + closer)) {
      skip_space();
      return true;
    }
    if (closer == "}}") return skip(closer);
    return skip("+" + closer) || skip(closer + "\n") || skip(closer);
  }

  void take_word() {
    const char first = rest_[0];
    if (first == '"' || first == '\'') return take_string();
    if (is_digit(first)) return add(Token::Kind::number, take(number_length()));
    if (is_in_name(first)) return add(Token::Kind::name, take(count_while(0, is_in_name)));
    for (const char* pair : {"==", "!=", "<=", ">=", "//", "**"}) {
      if (skip(pair)) return add(Token::Kind::symbol, pair);
    }
    size_t length = 0;
    unicode::next(rest_, length);
    add(Token::Kind::symbol, take(length));
  }

  size_t number_length() const {
    size_t length = count_while(0, is_digit);
    // In `rows.0.1` these are two indices.
    if (tokens.back().text == ".") return length;
    for (const std::string_view mark : {".", "e", "e-", "e+"}) {
      const size_t digits = length + mark.size();
      if (rest_.substr(length).starts_with(mark) && count_while(digits, is_digit) > digits)
        length = count_while(digits, is_digit);
    }
    return length;
  }

  void take_string() {
    const std::string_view quote = take(1);
    std::string text;
    while (!skip(quote)) {
      if (rest_.empty()) refuse("line {}: a string is not closed", line_);
      text += skip("\\") ? take_escape() : std::string(take(1));
    }
    add(Token::Kind::string, text);
  }

  std::string take_escape() {
    constexpr std::string_view letters = "ntr\\'\"abfv0";
    constexpr std::string_view meanings{"\n\t\r\\'\"\a\b\f\v\0", letters.size()};
    if (rest_.empty() || skip("\n")) return "";
    if (const size_t known = letters.find(rest_[0]); known != std::string_view::npos) {
      take(1);
      return std::string(meanings.substr(known, 1));
    }
    const size_t count = skip("x") ? 2 : skip("u") ? 4 : skip("U") ? 8 : 0;
    if (count == 0) return "\\";
    const std::string_view digits = take(count);
    uint32_t code = 0;
    const char* end = std::from_chars(digits.begin(), digits.end(), code, 16).ptr;
    if (end != digits.data() + count || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000))
      refuse("line {}: an escape is not a character", line_);
    return unicode::encode(code);
  }

  std::string_view rest_;
  int line_ = 1;
  bool is_at_line_start_ = true;
};

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  std::string text = replace(replace(source, "\r\n", "\n"), "\r", "\n");
  if (text.ends_with('\n')) text.pop_back();
  return Lexer(text).tokens;
}

}  // namespace trainer::jinja
