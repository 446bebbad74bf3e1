#pragma once

#include <initializer_list>

#include "jinja/value.hpp"

/// Filters, tests, methods and global functions. Each call refuses a name that it does not know.
namespace trainer::jinja {

struct Arguments {
  List positional;
  Dict named;

  /// A value for each parameter, which is undefined if it was not given. Refuses any other argument.
  List bind(const std::vector<std::string_view>& parameters) const;
  /// Removes the first positional argument, and returns it.
  Value take_first();
};

Value apply_filter(const std::string& name, const Value& operand, const Arguments& arguments);
bool apply_test(const std::string& name, const Value& operand, const Arguments& arguments);
Value call_method(const std::string& name, const Value& object, const Arguments& arguments);
Value call_function(const std::string& name, const Arguments& arguments);

}  // namespace trainer::jinja
