#pragma once

#include "jinja/value.hpp"

/// What Python's operators do.
namespace trainer::jinja {

/// An arithmetic operator, a comparison, `in` or `~`.
Value operate(std::string_view symbol, const Value& left, const Value& right);
bool is_less(const Value& left, const Value& right);
/// `object[key]`; undefined if there is no such item.
Value item_of(const Value& object, const Value& key);
Value slice_of(const Value& object, const Value& start, const Value& stop, const Value& step);
/// What a loop over it visits, as a list.
Value iterate(const Value& object);
int64_t length_of(const Value& object);

}  // namespace trainer::jinja
