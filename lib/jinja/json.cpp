#include "jinja/json.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/unicode.hpp"

namespace trainer::jinja {
namespace {

using Kind = Value::Kind;

/// The library's own ordered objects take quadratic time to fill, so this builds values from its events.
class ValueBuilder : public nlohmann::json_sax<nlohmann::json> {
 public:
  Value result() const { return open_[0].at(0); }

  bool null() override { return add(nullptr); }
  bool boolean(bool flag) override { return add(flag); }
  bool number_integer(int64_t number) override { return add(number); }
  bool number_unsigned(uint64_t number) override {
    return number > INT64_MAX ? add(static_cast<double>(number)) : add(static_cast<int64_t>(number));
  }
  bool number_float(double number, const std::string& /*text*/) override { return add(number); }
  bool string(std::string& text) override { return add(std::move(text)); }
  bool key(std::string& text) override { return string(text); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(size_t count) override { return start_array(count); }
  bool end_array() override { return add(close()); }

  bool start_array(size_t /*count*/) override {
    if (open_.size() > Value::max_depth) refuse("it is nested deeper than the limit of {}", Value::max_depth);
    open_.emplace_back();
    return true;
  }

  bool end_object() override {
    const List items = close();
    Dict entries;
    for (size_t i = 0; i < items.size(); i += 2) entries.emplace_back(items[i], items[i + 1]);
    return add(std::move(entries));
  }

  bool parse_error(size_t position, const std::string& token,
                   const nlohmann::detail::exception& error) override {
    if (token.ends_with('N') || token.ends_with('I'))
      refuse("it is not valid JSON at byte {}: JSON has null, but no None, NaN or Infinity", position);
    std::string_view reason = error.what();
    if (const size_t dash = reason.find(" - "); dash != std::string_view::npos)
      reason.remove_prefix(dash + 3);
    refuse("it is not valid JSON at byte {}: {}", position, reason.substr(0, reason.find("; last read")));
  }

 private:
  bool add(Value value) {
    open_.back().push_back(std::move(value));
    return true;
  }

  List close() {
    List items = std::move(open_.back());
    open_.pop_back();
    return items;
  }

  std::vector<List> open_{1};
};

std::string python_float(double number) {
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string quoted_as_json(const std::string& text, bool ensure_ascii) {
  return nlohmann::json(text).dump(-1, ' ', ensure_ascii, nlohmann::json::error_handler_t::replace);
}

class JsonWriter {
 public:
  explicit JsonWriter(const JsonStyle& style) : style_(style) {}

  void write(const Value& value, int depth) {
    switch (value.kind()) {
      case Kind::none: return put("null");
      case Kind::boolean: return put(value.is_true() ? "true" : "false");
      case Kind::integer:
      case Kind::real: return put(to_text(value));
      case Kind::text: return put(quoted_as_json(value.text(), style_.ensure_ascii));
      case Kind::list:
        return write_all(value.list(), "[]", depth, [&](const Value& item) { write(item, depth + 1); });
      case Kind::dict: return write_object(value.dict(), depth);
      case Kind::undefined:
      case Kind::name_space: break;
    }
    refuse("{} cannot be written as JSON", value.type_name());
  }

  std::string text;

 private:
  void put(std::string_view piece) {
    Budget::spend(1 + piece.size() / Budget::bytes_per_step);
    text += piece;
  }

  void break_line(int depth) {
    if (!style_.indent) return;
    put("\n");
    for (int level = 0; level < depth; ++level) put(*style_.indent);
  }

  void write_all(const auto& items, std::string_view brackets, int depth, const auto& write_item) {
    put(brackets.substr(0, 1));
    for (const auto& item : items) {
      if (&item != items.data()) put(style_.item_separator);
      break_line(depth + 1);
      write_item(item);
    }
    if (!items.empty()) break_line(depth);
    put(brackets.substr(1));
  }

  void write_object(Dict entries, int depth) {
    if (style_.sort_keys)
      std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry.first.text(); });
    write_all(entries, "{}", depth, [&](const auto& entry) {
      write(entry.first.is(Kind::text) ? entry.first : Value(to_json(entry.first)), 0);
      put(style_.key_separator);
      write(entry.second, depth + 1);
    });
  }

  const JsonStyle& style_;
};

bool is_printable(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(character));
  return character == ' ' || (category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS);
}

std::string escaped_as_python(char32_t character, char32_t quote) {
  if (character == quote || character == '\\') return "\\" + unicode::encode(character);
  if (is_printable(character)) return unicode::encode(character);
  if (character == '\n') return "\\n";
  if (character == '\r') return "\\r";
  if (character == '\t') return "\\t";
  const uint32_t code = character;
  if (code <= 0xFF) return fmt::format("\\x{:02x}", code);
  return code <= 0xFFFF ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
}

/// Python's `repr`.
std::string representation(const Value& value) {
  if (!value.is_defined()) return "Undefined";
  if (!value.is(Kind::text)) return to_text(value);
  const std::string& text = value.text();
  Budget::spend(text.size());
  const char quote = text.find('\'') != std::string::npos && text.find('"') == std::string::npos ? '"' : '\'';
  std::string quoted(1, quote);
  for (size_t at = 0; at < text.size();) quoted += escaped_as_python(unicode::next(text, at), quote);
  return quoted + quote;
}

std::string listed(const auto& items, std::string_view brackets, const auto& text_of) {
  std::string text(1, brackets[0]);
  for (const auto& item : items) text += (&item == items.data() ? "" : ", ") + text_of(item);
  return text + brackets[1];
}

}  // namespace

Value from_json(std::string_view text) {
  ValueBuilder builder;
  nlohmann::json::sax_parse(text, &builder);
  return builder.result();
}

std::string to_json(const Value& value, const JsonStyle& style) {
  JsonWriter writer(style);
  writer.write(value, 0);
  return std::move(writer.text);
}

std::string to_text(const Value& value) {
  Budget::spend();
  switch (value.kind()) {
    case Kind::undefined: return "";
    case Kind::none: return "None";
    case Kind::boolean: return value.is_true() ? "True" : "False";
    case Kind::integer: return std::to_string(value.integer());
    case Kind::real: return python_float(value.real());
    case Kind::text: Budget::spend_on_bytes(value.text().size()); return value.text();
    case Kind::list: return listed(value.list(), "[]", representation);
    case Kind::dict:
      return listed(value.dict(), "{}", [](const auto& entry) {
        return representation(entry.first) + ": " + representation(entry.second);
      });
    case Kind::name_space: break;
  }
  refuse("printing a namespace is not supported");
}

}  // namespace trainer::jinja
