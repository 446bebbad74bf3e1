#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

/// The part of Jinja that chat templates use, set up as Transformers sets it up. A template can reach nothing
/// but the values that it is given, and its work is bounded.
namespace trainer::jinja {

class Value;

using List = std::vector<Value>;
/// In the order of insertion. Of two equal keys the later one counts.
using Dict = std::vector<std::pair<Value, Value>>;

/// A Python value. Copies share their content, and only a namespace can change.
class Value {
 public:
  enum class Kind { undefined, none, boolean, integer, real, text, list, dict, name_space };

  static constexpr int max_depth = 100;

  /// Not constexpr, because GCC 12 then miscompiles `const Value x = constant ? f() : Value()`.
  Value();
  Value(std::nullptr_t) : kind_(Kind::none) {}
  Value(bool flag) : kind_(Kind::boolean), content_(int64_t{flag}) {}
  Value(int64_t number) : kind_(Kind::integer), content_(number) {}
  Value(double number) : kind_(Kind::real), content_(number) {}
  Value(std::string text);
  Value(const char* text) : Value(std::string(text)) {}
  Value(List items);
  Value(Dict entries);
  static Value name_space(Dict entries);

  Kind kind() const { return kind_; }
  bool is(Kind other) const { return kind_ == other; }
  bool is_defined() const { return kind_ != Kind::undefined; }
  bool is_whole() const { return is(Kind::boolean) || is(Kind::integer); }
  bool is_number() const { return is_whole() || is(Kind::real); }
  /// Python's name for its type, for errors.
  std::string_view type_name() const;

  // Each of these refuses another kind of value.
  int64_t integer() const;
  double real() const;
  const std::string& text() const;
  const List& list() const;
  const Dict& dict() const;

  /// The entry of a dict or a namespace; undefined if there is none.
  Value find(const Value& key) const;
  Value find(std::string_view key) const;
  Value find(const char* key) const { return find(std::string_view(key)); }
  /// Sets an attribute of a namespace.
  void assign(const std::string& name, const Value& value) const;
  /// Whether both are the very same dict, like Python's `is`.
  const void* identity() const { return is(Kind::dict) ? &dict() : nullptr; }

  bool is_true() const;
  bool operator==(const Value& other) const;

 private:
  [[noreturn]] void refuse_as(std::string_view wanted) const;
  void contain(const Value& item);

  Kind kind_ = Kind::undefined;
  int depth_ = 0;
  std::variant<int64_t, double, std::shared_ptr<const std::string>, std::shared_ptr<const List>,
               std::shared_ptr<Dict>>
      content_;
};

/// Limits the work that this thread does on values while the object lives.
class Budget {
 public:
  static constexpr int64_t max_steps = 5'000'000;
  static constexpr size_t bytes_per_step = 64;

  Budget();
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget();

  static void spend(size_t steps = 1);
  static void spend_on_bytes(size_t bytes) { spend(bytes / bytes_per_step); }
};

}  // namespace trainer::jinja
