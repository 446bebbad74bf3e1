#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "base/contains.hpp"
#include "base/error.hpp"
#include "jinja/builtins.hpp"
#include "jinja/json.hpp"
#include "jinja/operators.hpp"
#include "jinja/strings.hpp"

namespace trainer::jinja {
namespace {

using Filter = Value (*)(const Value& operand, const Arguments& arguments);

/// Follows a path such as "function.name". An undefined path gives the item itself.
Value attribute_at(Value item, const Value& path) {
  if (!path.is(Value::Kind::text)) return path.is_defined() ? item_of(item, path) : item;
  for (const Value& name : split(path.text(), ".", -1)) item = item_of(item, name);
  return item;
}

Value sort_key(const Value& item, const Value& path, const Value& is_case_sensitive) {
  const Value key = attribute_at(item, path);
  return key.is(Value::Kind::text) && !is_case_sensitive.is_true() ? in_case(key.text(), Case::lower) : key;
}

Value filter_sort(const Value& operand, const Arguments& arguments) {
  const List given = arguments.bind({"reverse", "case_sensitive", "attribute"});
  const Value items = iterate(operand);
  Dict keyed;
  for (const Value& item : items.list()) keyed.emplace_back(sort_key(item, given[2], given[1]), item);
  std::ranges::stable_sort(keyed, [reverses = given[0].is_true()](const auto& a, const auto& b) {
    return reverses ? is_less(b.first, a.first) : is_less(a.first, b.first);
  });
  return call_method("values", keyed, {});
}

Value filter_items(const Value& operand, const Arguments& /*arguments*/) {
  return operand.is_defined() ? call_method("items", operand, {}) : List();
}

Value filter_dictsort(const Value& operand, const Arguments& arguments) {
  return filter_sort(filter_items(operand, {}), {{false, arguments.bind({"case_sensitive"})[0], int64_t{0}}});
}

Value filter_unique(const Value& operand, const Arguments& arguments) {
  const List given = arguments.bind({"case_sensitive", "attribute"});
  const Value items = iterate(operand);
  List seen;
  List kept;
  for (const Value& item : items.list()) {
    const Value key = sort_key(item, given[1], given[0]);
    if (contains(seen, key)) continue;
    seen.push_back(key);
    kept.push_back(item);
  }
  return kept;
}

/// For these filters None is as good as an empty list.
Value items_if_any(const Value& operand) { return operand.is_true() ? iterate(operand) : List(); }

template <bool keeps, bool by_attribute>
Value filter_select(const Value& operand, const Arguments& arguments) {
  Arguments rest = arguments;
  const Value path = by_attribute ? rest.take_first() : Value();
  const Value test = rest.positional.empty() ? Value() : rest.take_first();
  const Value items = items_if_any(operand);
  List kept;
  for (const Value& item : items.list()) {
    Budget::spend();
    const Value subject = attribute_at(item, path);
    if ((test.is_defined() ? apply_test(test.text(), subject, rest) : subject.is_true()) == keeps)
      kept.push_back(item);
  }
  return kept;
}

Value filter_map(const Value& operand, const Arguments& arguments) {
  const Value items = items_if_any(operand);
  Arguments rest = arguments;
  const Value name = rest.positional.empty() ? Value() : rest.take_first();
  const List given = name.is_defined() ? List() : rest.bind({"attribute", "default"});
  List results;
  for (const Value& item : items.list()) {
    Budget::spend(1 + rest.positional.size());
    const Value result =
        name.is_defined() ? apply_filter(name.text(), item, rest) : attribute_at(item, given[0]);
    results.push_back(result.is_defined() || name.is_defined() ? result : given[1]);
  }
  return results;
}

Value filter_join(const Value& operand, const Arguments& arguments) {
  const List given = arguments.bind({"d", "attribute"});
  const Value items = iterate(operand);
  std::string text;
  for (const Value& item : items.list()) {
    if (&item != items.list().data()) text += to_text(given[0]);
    text += to_text(attribute_at(item, given[1]));
  }
  return text;
}

Value filter_default(const Value& operand, const Arguments& arguments) {
  const List given = arguments.bind({"default_value", "boolean"});
  if (given[1].is_true() ? operand.is_true() : operand.is_defined()) return operand;
  return given[0].is_defined() ? given[0] : "";
}

// Transformers replaces Jinja's filter, which escapes HTML, with Python's json.dumps.
Value filter_tojson(const Value& operand, const Arguments& arguments) {
  const List given = arguments.bind({"ensure_ascii", "indent", "separators", "sort_keys"});
  JsonStyle style{given[0].is_true(), given[3].is_true()};
  if (given[1].is_whole() || given[1].is(Value::Kind::text)) {
    style.indent = (given[1].is_whole() ? operate("*", " ", given[1]) : given[1]).text();
    style.item_separator = ",";
  }
  if (given[2].is_true()) {
    style.item_separator = item_of(given[2], int64_t{0}).text();
    style.key_separator = item_of(given[2], int64_t{1}).text();
  }
  return to_json(operand, style);
}

/// 0 for what is no number, as in Jinja.
Value filter_float(const Value& operand, const Arguments& arguments) {
  arguments.bind({});
  if (!operand.is(Value::Kind::text)) return operand.is_number() ? operand.real() : 0.0;
  const std::string_view text = strip(operand.text(), Side::both);
  Budget::spend_on_bytes(text.size());
  double number = 0;
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? number : 0.0;
}

Value filter_int(const Value& operand, const Arguments& arguments) {
  if (operand.is_whole()) return operand.integer();
  const double number = filter_float(operand, arguments).real();
  if (!(std::abs(number) < 0x1p63)) refuse("integers beyond 64 bits are not supported");
  return static_cast<int64_t>(number);
}

Value filter_length(const Value& operand, const Arguments& /*arguments*/) { return length_of(operand); }

Value filter_list(const Value& operand, const Arguments& /*arguments*/) { return iterate(operand); }

Value filter_string(const Value& operand, const Arguments& /*arguments*/) { return to_text(operand); }

Value filter_reverse(const Value& operand, const Arguments& /*arguments*/) {
  return slice_of(operand, nullptr, nullptr, int64_t{-1});
}

template <int64_t index>
Value filter_item(const Value& operand, const Arguments& /*arguments*/) {
  return item_of(iterate(operand), index);
}

}  // namespace

Value apply_filter(const std::string& name, const Value& operand, const Arguments& arguments) {
  static const std::map<std::string_view, Filter> filters{{"count", filter_length},
                                                          {"d", filter_default},
                                                          {"default", filter_default},
                                                          {"dictsort", filter_dictsort},
                                                          {"first", filter_item<0>},
                                                          {"float", filter_float},
                                                          {"int", filter_int},
                                                          {"items", filter_items},
                                                          {"join", filter_join},
                                                          {"last", filter_item<-1>},
                                                          {"length", filter_length},
                                                          {"list", filter_list},
                                                          {"map", filter_map},
                                                          {"reject", filter_select<false, false>},
                                                          {"rejectattr", filter_select<false, true>},
                                                          {"reverse", filter_reverse},
                                                          {"safe", filter_string},
                                                          {"select", filter_select<true, false>},
                                                          {"selectattr", filter_select<true, true>},
                                                          {"sort", filter_sort},
                                                          {"string", filter_string},
                                                          {"tojson", filter_tojson},
                                                          {"unique", filter_unique}};
  if (const auto found = filters.find(name); found != filters.end()) return found->second(operand, arguments);
  if (name != "trim" && name != "lower" && name != "upper" && name != "capitalize" && name != "replace")
    refuse("the filter {} is not supported", name);
  return call_method(name == "trim" ? "strip" : name, to_text(operand), arguments);
}

}  // namespace trainer::jinja
