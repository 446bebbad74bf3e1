#include "jinja/operators.hpp"

#include <algorithm>
#include <cmath>

#include "base/contains.hpp"
#include "base/error.hpp"
#include "base/unicode.hpp"
#include "jinja/json.hpp"
#include "jinja/strings.hpp"

namespace trainer::jinja {
namespace {

int64_t divide_integers(std::string_view symbol, int64_t a, int64_t b) {
  const bool was_rounded_up = a % b != 0 && (a < 0) != (b < 0);
  return symbol == "%" ? a % b + (was_rounded_up ? b : 0) : a / b - (was_rounded_up ? 1 : 0);
}

int64_t calculate_integers(std::string_view symbol, int64_t a, int64_t b) {
  int64_t result = 0;
  const bool overflows = symbol == "+"   ? __builtin_add_overflow(a, b, &result)
                         : symbol == "-" ? __builtin_sub_overflow(a, b, &result)
                         : symbol == "*" ? __builtin_mul_overflow(a, b, &result)
                                         : a == INT64_MIN;
  if (overflows) refuse("integers beyond 64 bits are not supported");
  return symbol == "//" || symbol == "%" ? divide_integers(symbol, a, b) : result;
}

Value calculate(std::string_view symbol, const Value& left, const Value& right) {
  const double a = left.real();
  const double b = right.real();
  if (b == 0 && (symbol[0] == '/' || symbol == "%")) refuse("division by zero");
  if (symbol == "/") return a / b;
  if (left.is_whole() && right.is_whole()) return calculate_integers(symbol, left.integer(), right.integer());
  if (symbol == "//") return std::floor(a / b);
  if (symbol == "%") return a - b * std::floor(a / b);
  return symbol == "+" ? a + b : symbol == "-" ? a - b : a * b;
}

Value repeated(const std::string& text, int64_t count) {
  std::string result;
  for (int64_t i = 0; i < count; ++i) {
    Budget::spend(1 + text.size() / Budget::bytes_per_step);
    result += text;
  }
  return result;
}

bool holds(const Value& container, const Value& item) {
  if (container.is(Value::Kind::text)) return search(container.text(), item.text()) != std::string::npos;
  return contains(iterate(container).list(), item);
}

std::optional<bool> compare(std::string_view symbol, const Value& left, const Value& right) {
  if (symbol == "==") return left == right;
  if (symbol == "!=") return left != right;
  if (symbol == "in" || symbol == "not in") return holds(right, left) == (symbol == "in");
  if (symbol[0] != '<' && symbol[0] != '>') return std::nullopt;
  return (symbol[0] == '<' ? is_less(left, right) : is_less(right, left)) ||
         (symbol.ends_with('=') && left == right);
}

/// The positions that a slice picks, as Python's `slice.indices` gives them.
struct Stride {
  Stride(int64_t length, const Value& start, const Value& stop, const Value& by)
      : step(by.is(Value::Kind::none) ? 1 : std::clamp(by.integer(), -length - 1, length + 1)) {
    if (step == 0) refuse("a slice's step cannot be 0");
    const int64_t low = step < 0 ? -1 : 0;
    const auto position = [&](const Value& given, bool is_low) {
      if (given.is(Value::Kind::none)) return is_low ? low : length + low;
      return std::clamp(given.integer() + (given.integer() < 0 ? length : 0), low, length + low);
    };
    first = position(start, step > 0);
    end = position(stop, step < 0);
  }

  template <class Items>
  Items pick(const Items& items) const {
    Items picked;
    for (int64_t at = first; step > 0 ? at < end : at > end; at += step) picked.push_back(items[at]);
    return picked;
  }

  int64_t step;
  int64_t first;
  int64_t end;
};

std::u32string code_points(const std::string& text) {
  Budget::spend(text.size() / 8);
  std::u32string characters;
  for (size_t at = 0; at < text.size();) characters += unicode::next(text, at);
  return characters;
}

}  // namespace

bool is_less(const Value& left, const Value& right) {
  Budget::spend();
  if (left.is_number() && right.is_number()) return left.real() < right.real();
  if (!left.is(Value::Kind::text) || !right.is(Value::Kind::text))
    refuse("cannot order {} and {}", left.type_name(), right.type_name());
  Budget::spend_on_bytes(left.text().size());
  return left.text() < right.text();
}

Value operate(std::string_view symbol, const Value& left, const Value& right) {
  if (const auto result = compare(symbol, left, right)) return *result;
  if (symbol == "~") return to_text(left) + to_text(right);
  if (left.is_number() && right.is_number()) return calculate(symbol, left, right);
  if (symbol == "*" && left.is(Value::Kind::text)) return repeated(left.text(), right.integer());
  if (symbol == "+" && left.kind() == right.kind()) {
    if (left.is(Value::Kind::text)) return left.text() + right.text();
    List items = left.list();
    items.insert(items.end(), right.list().begin(), right.list().end());
    return items;
  }
  refuse("{} is not supported between {} and {}", symbol, left.type_name(), right.type_name());
}

Value item_of(const Value& object, const Value& key) {
  if (!object.is_defined()) refuse("cannot look up {} in something that is undefined", to_text(key));
  if (object.is(Value::Kind::dict) || object.is(Value::Kind::name_space))
    return key.is(Value::Kind::text) ? object.find(std::string_view(key.text())) : object.find(key);
  if (!key.is_whole() || !(object.is(Value::Kind::list) || object.is(Value::Kind::text))) return {};
  const int64_t length = length_of(object);
  const int64_t index = key.integer() + (key.integer() < 0 ? length : 0);
  if (index < 0 || index >= length) return {};
  return object.is(Value::Kind::list) ? object.list()[index] : slice_of(object, index, index + 1, nullptr);
}

Value slice_of(const Value& object, const Value& start, const Value& stop, const Value& step) {
  if (!object.is(Value::Kind::text))
    return Stride(std::ssize(object.list()), start, stop, step).pick(object.list());
  const std::u32string characters = code_points(object.text());
  std::string text;
  for (const char32_t character : Stride(std::ssize(characters), start, stop, step).pick(characters))
    text += unicode::encode(character);
  return text;
}

Value iterate(const Value& object) {
  if (object.is(Value::Kind::list)) return object;
  if (object.is(Value::Kind::text)) return characters_of(object.text());
  if (!object.is_defined()) return List();
  if (!object.is(Value::Kind::dict)) refuse("cannot loop over {}", object.type_name());
  List keys;
  for (const auto& entry : object.dict()) keys.push_back(entry.first);
  return keys;
}

int64_t length_of(const Value& object) {
  if (!object.is(Value::Kind::text)) return std::ssize(iterate(object).list());
  Budget::spend_on_bytes(object.text().size());
  return static_cast<int64_t>(unicode::length(object.text()));
}

}  // namespace trainer::jinja
