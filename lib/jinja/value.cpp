#include "jinja/value.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "base/error.hpp"

namespace trainer::jinja {
namespace {

thread_local std::optional<size_t> steps_left;

bool have_equal_entries(const Value& a, const Value& b) {
  return a.dict().size() == b.dict().size() && std::ranges::all_of(a.dict(), [&](const auto& entry) {
           return b.find(entry.first) == entry.second;
         });
}

}  // namespace

Budget::Budget() { steps_left = max_steps; }

Budget::~Budget() { steps_left.reset(); }

void Budget::spend(size_t steps) {
  if (!steps_left) return;
  if (steps > *steps_left) refuse("it takes more than the limit of {} steps", max_steps);
  *steps_left -= steps;
}

Value::Value() = default;

Value::Value(std::string text) : kind_(Kind::text) {
  Budget::spend_on_bytes(text.size());
  content_ = std::make_shared<const std::string>(std::move(text));
}

Value::Value(List items) : kind_(Kind::list) {
  for (const Value& item : items) contain(item);
  content_ = std::make_shared<const List>(std::move(items));
}

Value::Value(Dict entries) : kind_(Kind::dict) {
  for (const auto& [key, item] : entries) {
    contain(key);
    contain(item);
  }
  content_ = std::make_shared<Dict>(std::move(entries));
}

Value Value::name_space(Dict entries) {
  Value value(std::move(entries));
  value.kind_ = Kind::name_space;
  return value;
}

// Only a namespace can change, so keeping those out of containers rules out cycles.
void Value::contain(const Value& item) {
  Budget::spend();
  if (item.is(Kind::name_space)) refuse("a namespace inside another value is not supported");
  depth_ = std::max(depth_, item.depth_ + 1);
  if (depth_ > max_depth) refuse("a value is nested deeper than the limit of {}", max_depth);
}

std::string_view Value::type_name() const {
  constexpr std::array names{"undefined", "None", "bool", "int", "float", "str", "list", "dict", "namespace"};
  return names[static_cast<size_t>(kind_)];
}

void Value::refuse_as(std::string_view wanted) const {
  refuse("expected {}, but got {}", wanted, type_name());
}

int64_t Value::integer() const {
  if (!is_whole()) refuse_as("an int");
  return std::get<int64_t>(content_);
}

double Value::real() const {
  if (!is_number()) refuse_as("a number");
  return is_whole() ? static_cast<double>(integer()) : std::get<double>(content_);
}

const std::string& Value::text() const {
  if (!is(Kind::text)) refuse_as("a str");
  return *std::get<std::shared_ptr<const std::string>>(content_);
}

const List& Value::list() const {
  if (!is(Kind::list)) refuse_as("a list");
  return *std::get<std::shared_ptr<const List>>(content_);
}

const Dict& Value::dict() const {
  if (!is(Kind::dict) && !is(Kind::name_space)) refuse_as("a dict");
  return *std::get<std::shared_ptr<Dict>>(content_);
}

Value Value::find(const Value& key) const {
  const auto found =
      std::find_if(dict().rbegin(), dict().rend(), [&](const auto& entry) { return entry.first == key; });
  return found == dict().rend() ? Value() : found->second;
}

Value Value::find(std::string_view key) const {
  Budget::spend(dict().size() / 16);
  const auto found = std::find_if(dict().rbegin(), dict().rend(), [&](const auto& entry) {
    return entry.first.is(Kind::text) && entry.first.text() == key;
  });
  return found == dict().rend() ? Value() : found->second;
}

void Value::assign(const std::string& name, const Value& value) const {
  if (!is(Kind::name_space)) refuse_as("a namespace");
  Value().contain(value);
  Dict& entries = *std::get<std::shared_ptr<Dict>>(content_);
  const Value key(name);
  std::erase_if(entries, [&](const auto& entry) { return entry.first == key; });
  entries.emplace_back(key, value);
}

bool Value::is_true() const {
  if (is_number()) return real() != 0;
  if (is(Kind::text)) return !text().empty();
  if (is(Kind::list)) return !list().empty();
  return is(Kind::name_space) || (is(Kind::dict) && !dict().empty());
}

bool Value::operator==(const Value& other) const {
  Budget::spend();
  if (is_whole() && other.is_whole()) return integer() == other.integer();
  if (is_number() && other.is_number()) return real() == other.real();
  if (kind_ != other.kind_) return false;
  if (is(Kind::text)) {
    Budget::spend_on_bytes(std::min(text().size(), other.text().size()));
    return text() == other.text();
  }
  if (content_ == other.content_) return true;
  return is(Kind::list) ? list() == other.list() : is(Kind::dict) && have_equal_entries(*this, other);
}

}  // namespace trainer::jinja
