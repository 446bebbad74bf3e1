#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/host.hpp"
#include "config/reader.hpp"

namespace trainer::config {
namespace {

/// Parses decimal numbers only, in any locale. So 010 is ten, not octal.
template <class T>
std::optional<T> parse_decimal(std::string_view written) {
  std::string text(trim(written));
  if (text.starts_with('_')) return std::nullopt;
  std::erase(text, '_');
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

/// The shortest text that reads back as the same value, and that YAML 1.1 parsers also read as a number.
std::string spell(double value) {
  std::string text = fmt::format("{}", value);
  const size_t exponent = text.find('e');
  if (exponent != std::string::npos && text.find('.') == std::string::npos) text.insert(exponent, ".0");
  return text;
}

std::string describe(const Interval& interval) {
  Strings bounds;
  if (std::isfinite(interval.low)) {
    bounds.push_back(fmt::format("{} {}", interval.excludes_low ? "above" : "at least", interval.low));
  }
  if (std::isfinite(interval.high)) {
    bounds.push_back(fmt::format("{} {}", interval.excludes_high ? "below" : "at most", interval.high));
  }
  return join(bounds, " and ");
}

std::optional<double> parse_duration(std::string_view text) {
  if (const auto bare = parse_decimal<double>(text)) return bare;
  constexpr std::string_view units = "smhd";
  constexpr std::array<double, 4> unit_seconds{1, 60, 3600, 86400};
  double seconds = 0;
  while (!text.empty()) {
    const size_t unit = text.find_first_of(units);
    const auto amount =
        unit == std::string_view::npos ? std::nullopt : parse_decimal<double>(text.substr(0, unit));
    if (!amount || *amount < 0) return std::nullopt;
    seconds += *amount * unit_seconds[units.find(text[unit])];
    text.remove_prefix(unit + 1);
  }
  return seconds;
}

std::optional<double> parse_bytes(std::string_view text) {
  constexpr std::string_view prefixes = "kmgt";
  const size_t unit = text.find_first_of(prefixes);
  if (unit == std::string_view::npos) return std::nullopt;
  const auto amount = parse_decimal<double>(trim(text.substr(0, unit)));
  const std::string_view ending = text.substr(unit + 1);
  if (!amount || !(ending.empty() || ending == "b" || ending == "i" || ending == "ib")) return std::nullopt;
  return *amount * std::pow(ending == "b" ? 1000 : 1024, prefixes.find(text[unit]) + 1);
}

}  // namespace

bool Value::is(std::string_view word) const {
  if (!node_->is_scalar() || lowercase(node_->text) != word) return false;
  normalise(std::string(word), true);
  return true;
}

std::string Value::text() const {
  if (scalar("text").empty()) refuse("must not be empty");
  if (!is_utf8(node_->text)) refuse("is not UTF-8, so a checkpoint could not hold it");
  node_->is_text = true;
  return node_->text;
}

bool Value::boolean() const {
  const std::string word = lowercase(scalar("true or false"));
  const bool yes = word == "true" || word == "yes" || word == "on";
  if (!yes && word != "false" && word != "no" && word != "off") refuse_as("true or false");
  normalise(yes ? "true" : "false", false);
  return yes;
}

double Value::number(const Interval& allowed) const {
  const auto value = parse_decimal<double>(scalar("a number"));
  if (!value)
    refuse_as(node_->text.find(',') != std::string::npos ? "a number with a decimal point" : "a number");
  const bool above = allowed.excludes_low ? *value > allowed.low : *value >= allowed.low;
  const bool below = allowed.excludes_high ? *value < allowed.high : *value <= allowed.high;
  if (!above || !below) refuse(fmt::format("must be {}, but is {}", describe(allowed), node_->text));
  if (*value != 0 && !std::isnormal(static_cast<float>(*value))) {
    refuse(fmt::format("{} is too {} for fp32", node_->text, std::abs(*value) > 1 ? "large" : "small"));
  }
  normalise(spell(*value), false);
  return *value;
}

int64_t Value::integer(int64_t min, int64_t max) const {
  auto value = parse_decimal<int64_t>(scalar("a whole number"));
  if (!value) {
    const auto real = parse_decimal<double>(node_->text);
    if (!real || *real != std::floor(*real)) refuse_as("a whole number");
    if (std::abs(*real) >= 0x1p63)
      refuse(fmt::format("must be from {} to {}, but is {}", min, max, node_->text));
    value = static_cast<int64_t>(*real);
  }
  if (*value < min) refuse(fmt::format("must be at least {}, but is {}", min, node_->text));
  if (*value > max) refuse(fmt::format("{} is over the limit of {}", node_->text, max));
  normalise(std::to_string(*value), false);
  return *value;
}

std::array<int64_t, 2> Value::height_and_width(int64_t min) const {
  constexpr int64_t max_extent = 1 << 20;
  const std::vector<Value> sizes = is_list() ? items(2) : items();
  return {sizes.front().integer(min, max_extent), sizes.back().integer(min, max_extent)};
}

double Value::seconds() const {
  constexpr std::string_view expected = "a duration such as 90s, 30m or 3h50m";
  const auto value = parse_duration(lowercase(trim(scalar(expected))));
  if (!value || *value <= 0) refuse_as(expected);
  node_->is_text = false;
  return *value;
}

double Value::bytes() const {
  constexpr std::string_view expected = "a size with its unit, such as 8GiB or 500MB";
  const auto value = parse_bytes(lowercase(trim(scalar(expected))));
  if (!value || *value < 1) refuse_as(expected);
  node_->is_text = false;
  return *value;
}

Path Value::path() const {
  std::string written = text();
  if (const auto home = host::environment("HOME"); home && written.starts_with("~/"))
    written.replace(0, 1, *home);
  return written;
}

Path Value::input_path() const {
  const Path joined = node_->origin.source->directory / path();
  // Removing ".." textually gives the wrong path after a symbolic link. In that case, resolve the links.
  std::error_code error;
  const bool foldable =
      !std::filesystem::exists(joined, error) || same_file(joined, joined.lexically_normal());
  const Path absolute = foldable ? joined.lexically_normal() : std::filesystem::canonical(joined);
  normalise(absolute.string(), true);
  return text();
}

const std::string& Value::attachment(const std::string& name,
                                     const std::function<std::string()>& read) const {
  Attachments& attachments = reader_->attachments();
  if (const auto known = attachments.find(name); known != attachments.end()) return known->second;
  try {
    return attachments.emplace(name, read()).first->second;
  } catch (const InputError& error) {
    refuse(error.what());
  }
}

std::string Value::word() const {
  if (key_ == nullptr) throw std::logic_error(fmt::format("{} is not in keys.yaml", path_));
  const Strings words = key_->words();
  return words[choice(words)];
}

size_t Value::choice(const Strings& names) const {
  const std::string word = lowercase(trim(scalar("one of " + join(names))));
  const auto found = std::find(names.begin(), names.end(), word);
  if (found == names.end())
    refuse(fmt::format("unknown value \"{}\"; {}", node_->text, suggest(word, names)));
  normalise(word, true);
  return found - names.begin();
}

std::vector<Value> Value::items() const {
  if (!is_list()) return {*this};
  std::vector<Value> values;
  for (Node& item : node_->children)
    values.emplace_back(*reader_, item, dotted(path_, std::to_string(values.size())), key_);
  return values;
}

std::vector<Value> Value::items(size_t count) const {
  if (!is_list() || node_->children.size() != count) refuse_as(fmt::format("a list of {} values", count));
  return items();
}

std::vector<double> Value::numbers(const Interval& allowed) const {
  std::vector<double> values;
  for (const Value& item : items()) values.push_back(item.number(allowed));
  if (values.empty()) refuse("must not be empty");
  return values;
}

Section Value::section() const {
  if (!is_map()) {
    const bool has_colon = node_->text.find(':') != std::string::npos;
    refuse_as(has_colon ? "keys with a space after each colon" : "keys, as in {key: value}");
  }
  return {*reader_, *node_, path_, key_ != nullptr ? key_->block() : nullptr};
}

std::map<int64_t, int64_t> Value::integer_map(int64_t min, int64_t max) const {
  if (!is_map()) refuse_as("pairs of whole numbers, as in {255: 1}");
  std::map<int64_t, int64_t> pairs;
  for (Node& child : node_->children) {
    const Value value(*reader_, child, dotted(path_, child.key));
    const auto key = parse_decimal<int64_t>(child.key);
    if (!key || *key < min || *key > max)
      value.refuse(fmt::format("the key must be a whole number from {} to {}", min, max));
    if (!pairs.emplace(*key, value.integer(min, max)).second) value.refuse("this key is given twice");
    child.key = std::to_string(*key);
  }
  return pairs;
}

const std::string& Value::scalar(std::string_view expected) const {
  if (!node_->is_scalar()) refuse_as(expected);
  return node_->text;
}

void Value::refuse_as(std::string_view expected) const {
  constexpr size_t longest_quote = 80;
  const std::string found = node_->is_scalar() ? fmt::format("\"{}\"", node_->text.substr(0, longest_quote))
                            : is_list()        ? fmt::format("a list of {}", node_->children.size())
                            : is_map()         ? "a map"
                                               : "null";
  refuse(fmt::format("expected {}, but got {}", expected, found));
}

void Value::normalise(std::string text, bool is_text) const {
  node_->text = std::move(text);
  node_->is_text = is_text;
}

}  // namespace trainer::config
