#include "jinja/builtins.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "jinja/json.hpp"
#include "jinja/operators.hpp"
#include "jinja/strings.hpp"

namespace trainer::jinja {
namespace {

bool is_given(const Value& argument) { return argument.is_defined() && !argument.is(Value::Kind::none); }

std::optional<std::string_view> text_if_given(const Value& argument) {
  return is_given(argument) ? std::optional<std::string_view>(argument.text()) : std::nullopt;
}

int64_t integer_or(const Value& argument, int64_t fallback) {
  return is_given(argument) ? argument.integer() : fallback;
}

bool has_affix(const std::string& text, const Value& affix, bool at_start) {
  if (affix.is(Value::Kind::list))
    return std::ranges::any_of(affix.list(),
                               [&](const Value& one) { return has_affix(text, one, at_start); });
  Budget::spend(1 + affix.text().size() / Budget::bytes_per_step);
  return at_start ? text.starts_with(affix.text()) : text.ends_with(affix.text());
}

Value call_text_method(const std::string& name, const std::string& text, const Arguments& arguments) {
  static const std::map<std::string_view, Side> strips{
      {"strip", Side::both}, {"lstrip", Side::left}, {"rstrip", Side::right}};
  static const std::map<std::string_view, Case> cases{
      {"lower", Case::lower}, {"upper", Case::upper}, {"capitalize", Case::capitalized}};
  if (strips.contains(name))
    return std::string(strip(text, strips.at(name), text_if_given(arguments.bind({"chars"})[0])));
  if (cases.contains(name)) return in_case(text, cases.at(name));
  if (name == "startswith" || name == "endswith")
    return has_affix(text, arguments.bind({"affix"})[0], name == "startswith");
  if (name == "join") return apply_filter(name, arguments.bind({"items"})[0], {{text}});
  if (name == "split") {
    const List given = arguments.bind({"sep", "maxsplit"});
    return split(text, text_if_given(given[0]), integer_or(given[1], -1));
  }
  if (name != "replace") refuse("the method {} of str is not supported", name);
  const List given = arguments.bind({"old", "new", "count"});
  return replace(text, given[0].text(), given[1].text(), integer_or(given[2], -1));
}

Value call_dict_method(const std::string& name, const Value& object, const Arguments& arguments) {
  if (name == "keys") return iterate(object);
  if (name == "get") {
    const List given = arguments.bind({"key", "default"});
    const Value found = object.find(given[0]);
    return found.is_defined() ? found : given[1].is_defined() ? given[1] : nullptr;
  }
  if (name != "items" && name != "values") refuse("the method {} of dict is not supported", name);
  List items;
  for (const auto& [key, value] : object.dict())
    items.push_back(name == "items" ? Value(List{key, value}) : value);
  return items;
}

Value integer_range(const Arguments& arguments) {
  const List given = arguments.bind({"start", "stop", "step"});
  const bool has_start = given[1].is_defined();
  const Value step = integer_or(given[2], 1);
  if (!step.is_true()) refuse("a range's step cannot be 0");
  const int64_t stop = given[has_start ? 1 : 0].integer();
  List numbers;
  for (int64_t at = has_start ? given[0].integer() : 0; step.integer() > 0 ? at < stop : at > stop;
       at = operate("+", at, step).integer()) {
    Budget::spend(4);
    numbers.emplace_back(at);
  }
  return numbers;
}

Dict entries_of(const Arguments& arguments) {
  Dict entries = arguments.positional.empty() ? Dict() : arguments.positional[0].dict();
  for (const auto& entry : arguments.named) {
    const auto same = std::ranges::find(entries, entry.first, &Dict::value_type::first);
    (same == entries.end() ? entries.emplace_back() : *same) = entry;
  }
  return entries;
}

std::optional<bool> test_type(const std::string& name, const Value& x) {
  using Type = Value::Kind;
  static const std::map<std::string_view, Type> types{
      {"undefined", Type::undefined}, {"none", Type::none},  {"boolean", Type::boolean},
      {"integer", Type::integer},     {"float", Type::real}, {"string", Type::text},
      {"mapping", Type::dict}};
  if (types.contains(name)) return x.is(types.at(name));
  if (name == "defined") return x.is_defined();
  if (name == "number") return x.is_number();
  if (name == "true" || name == "false") return x.is(Type::boolean) && x.is_true() == (name == "true");
  if (name == "iterable" || name == "sequence")
    return x.is(Type::text) || x.is(Type::list) || x.is(Type::dict) || !x.is_defined();
  return std::nullopt;
}

}  // namespace

List Arguments::bind(const std::vector<std::string_view>& parameters) const {
  if (positional.size() > parameters.size())
    refuse("more than {} arguments are not supported here", parameters.size());
  Budget::spend(parameters.size() * (1 + named.size()));
  List values = positional;
  values.resize(parameters.size());
  for (const auto& [name, value] : named) {
    const auto found = std::ranges::find(parameters, name.text());
    if (found == parameters.end()) refuse("the argument {} is not supported", name.text());
    values[found - parameters.begin()] = value;
  }
  return values;
}

Value Arguments::take_first() {
  if (positional.empty()) refuse("an argument is missing");
  Value first = positional[0];
  positional.erase(positional.begin());
  return first;
}

bool apply_test(const std::string& name, const Value& operand, const Arguments& arguments) {
  static const std::map<std::string_view, std::string_view> comparisons{
      {"eq", "=="}, {"equalto", "=="}, {"==", "=="}, {"ne", "!="}, {"!=", "!="},
      {"lt", "<"},  {"le", "<="},      {"gt", ">"},  {"ge", ">="}, {"in", "in"}};
  if (const auto result = test_type(name, operand)) return *result;
  if (name == "even" || name == "odd") return (operand.integer() % 2 == 0) == (name == "even");
  if (name == "divisibleby") return !operate("%", operand, arguments.bind({"num"})[0]).is_true();
  if (!comparisons.contains(name)) refuse("the test {} is not supported", name);
  return operate(comparisons.at(name), operand, arguments.bind({"other"})[0]).is_true();
}

Value call_method(const std::string& name, const Value& object, const Arguments& arguments) {
  if (object.is(Value::Kind::text)) return call_text_method(name, object.text(), arguments);
  if (object.is(Value::Kind::dict)) return call_dict_method(name, object, arguments);
  refuse("the method {} of {} is not supported", name, object.type_name());
}

Value call_function(const std::string& name, const Arguments& arguments) {
  if (name == "range") return integer_range(arguments);
  if (name == "dict") return entries_of(arguments);
  if (name == "namespace") return Value::name_space(entries_of(arguments));
  if (name == "raise_exception") refuse("{}", to_text(arguments.bind({"message"})[0]));
  refuse("the function {} is not supported", name);
}

}  // namespace trainer::jinja
