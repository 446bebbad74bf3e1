#pragma once

#include "jinja/value.hpp"

namespace trainer::jinja {

/// A node of a template's syntax tree. The comments list each kind's children.
struct Node {
  enum class Kind {
    // Expressions
    constant,
    variable,
    list,         ///< The items.
    dict,         ///< Keys and values in turn.
    attribute,    ///< The object.
    item,         ///< The object, and the index.
    slice,        ///< The object, start, stop and step.
    negation,     ///< The operand.
    conjunction,  ///< Two operands, as for the next two.
    disjunction,
    operation,
    comparison,  ///< The first operand, and a keyword for each operator, with the operand after it.
    choice,      ///< The condition, and the values if it holds and if not.
    keyword,     ///< The value of an argument that is given by name.
    keywords,    ///< The dict of `**arguments`.
    call,        ///< The arguments. For the next three, the first is what they apply to.
    method,
    filter,
    test,
    // Statements
    sequence,    ///< The statements.
    output,      ///< The expression.
    branches,    ///< Conditions and their bodies in turn.
    loop,        ///< The target, the items, the condition, the body, and the body if there is no item.
    assignment,  ///< The target, and the value.
    capture,     ///< A body, whose output is the value of this expression.
    macro,       ///< The body, and a keyword for each parameter, with its default.
    generation,  ///< The body.
    break_loop,
    continue_loop,
  };

  Kind kind = Kind::constant;
  int line = 0;
  std::string name;  ///< Of the variable, attribute, function or operator.
  std::vector<Node> children;
  Value value;     ///< Of a constant.
  int height = 0;  ///< It is limited, because rendering recurses.
};

/// Refuses a syntax error and a tag that is not supported, with its line.
Node parse(std::string_view source);

}  // namespace trainer::jinja
