#include "tokenizer/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <optional>

#include "base/unicode.hpp"

namespace trainer::tokenizer {
namespace {

std::string pcre2_message(int code) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(code, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

/// Null if it cannot be compiled, and then `error` says why.
std::shared_ptr<pcre2_code> compile(std::string_view source, int& error) {
  PCRE2_SIZE offset = 0;
  return {pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                        PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE, &error, &offset, nullptr),
          pcre2_code_free};
}

/// `escape` is such as \p{Han} or \x{20}. To PCRE2 a bare script also holds the punctuation that it shares.
std::string with_script_named(std::string_view escape) {
  const std::string as_script = fmt::format("{}sc:{}", escape.substr(0, 3), escape.substr(3));
  int error = 0;
  return escape[1] != 'x' && compile(as_script, error) ? as_script : std::string(escape);
}

/// How `rest` starts, if that means something else to PCRE2.
std::optional<std::string_view> find_difference(std::string_view rest, bool is_in_class) {
  for (const std::string_view start :
       {"\\w", "\\W", "\\b", "\\B", "\\h", "\\H", "\\v", "\\V", "\\C", "\\K", "\\p{^", "\\P{^"}) {
    if (rest.starts_with(start)) return start;
  }
  for (const std::string_view start : is_in_class
                                          ? std::vector<std::string_view>{"&&", "["}
                                          : std::vector<std::string_view>{"(*", "(?m", "(?im", "{,", "}+"}) {
    if (rest.starts_with(start)) return start;
  }
  return std::nullopt;
}

std::string in_pcre2_syntax(std::string_view expression) {
  std::string result;
  bool is_in_class = false;
  for (std::string_view rest = expression; !rest.empty();) {
    if (const auto difference = find_difference(rest, is_in_class))
      refuse("{} in the pattern {} is not supported", *difference, expression);
    const bool has_braces = rest.starts_with("\\p{") || rest.starts_with("\\P{") || rest.starts_with("\\x{");
    const std::string_view item = has_braces ? rest.substr(0, std::min(rest.find('}'), rest.size()) + 1)
                                  : rest[0] == '\\' ? rest.substr(0, 2)
                                                    : rest.substr(0, 1);
    rest.remove_prefix(item.size());
    if (item == "[" || item == "]") is_in_class = item == "[";
    if (has_braces) {
      result += with_script_named(item);
    } else {
      // PCRE2's \s also matches U+180E, which is no longer a space.
      result += item == "\\s" ? "\\p{White_Space}" : item == "\\S" ? "\\P{White_Space}" : item;
    }
  }
  return result;
}

void collect_steps(const Json& part, const char* list_key, std::vector<const Json*>& steps) {
  constexpr size_t max_steps = 32;
  if (part.is_null()) return;
  if (part.at("type") != "Sequence") {
    steps.push_back(&part);
  } else {
    for (const Json& inner : formats::list_of(part.at(list_key))) collect_steps(inner, list_key, steps);
  }
  if (steps.size() > max_steps) refuse("its {} are over the limit of {}", list_key, max_steps);
}

}  // namespace

Pattern::Pattern(const std::string& expression) {
  int error = 0;
  const std::shared_ptr<pcre2_code> code = compile(in_pcre2_syntax(expression), error);
  if (!code) refuse("the pattern {} is not supported: {}", expression, pcre2_message(error));
  // Where this fails, matching interprets the pattern.
  pcre2_jit_compile(code.get(), PCRE2_JIT_COMPLETE);
  code_ = code;
}

Pattern Pattern::literal(std::string_view text) {
  std::string expression;
  for (size_t at = 0; at < text.size();)
    expression += fmt::format("\\x{{{:x}}}", static_cast<uint32_t>(unicode::next(text, at)));
  return Pattern(expression);
}

Pattern Pattern::parse(const Json& json) {
  const bool is_literal = json.contains("String");
  const std::string text = json.at(is_literal ? "String" : "Regex");
  Pattern pattern = is_literal ? literal(text) : Pattern(text);
  uint32_t may_be_empty = 0;
  pcre2_pattern_info(static_cast<const pcre2_code*>(pattern.code_.get()), PCRE2_INFO_MATCHEMPTY,
                     &may_be_empty);
  if (may_be_empty != 0) refuse("the pattern {} can match an empty text, which is not supported", text);
  return pattern;
}

void Pattern::for_each_match(std::string_view text, const std::function<void(size_t, size_t)>& visit) const {
  thread_local const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  for (size_t at = 0; at < text.size();) {
    const int status =
        pcre2_match(static_cast<const pcre2_code*>(code_.get()), reinterpret_cast<PCRE2_SPTR>(text.data()),
                    text.size(), at, PCRE2_NO_UTF_CHECK, match.get(), nullptr);
    if (status == PCRE2_ERROR_NOMATCH) return;
    if (status < 0) refuse("the tokenizer's pattern fails on this text: {}", pcre2_message(status));
    const size_t begin = pcre2_get_ovector_pointer(match.get())[0];
    at = pcre2_get_ovector_pointer(match.get())[1];
    if (at > begin) {
      visit(begin, at);
    } else if (at < text.size()) {
      unicode::next(text, at);
    }
  }
}

std::vector<const Json*> steps_of(const Json& part, const char* list_key) {
  std::vector<const Json*> steps;
  collect_steps(part, list_key, steps);
  return steps;
}

}  // namespace trainer::tokenizer
