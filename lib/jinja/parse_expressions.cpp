#include <charconv>

#include "jinja/parser.hpp"

namespace trainer::jinja {
namespace {

using enum Node::Kind;

/// Calls `parse_item` for each item up to `closer`.
void parse_items(Parser& parser, std::string_view closer, const auto& parse_item) {
  while (!parser.skip(closer)) {
    parse_item();
    if (!parser.sees({closer})) parser.expect(",");
  }
}

void parse_arguments(Parser& parser, std::vector<Node>& arguments) {
  if (!parser.skip("(")) return;
  parse_items(parser, ")", [&] {
    if (parser.skip("**")) return arguments.push_back(parser.make(keywords, "", parse_expression(parser)));
    if (!parser.sees({"="}, 1)) return arguments.push_back(parse_expression(parser));
    std::string name = parser.take_name();
    parser.take();
    arguments.push_back(parser.make(keyword, std::move(name), parse_expression(parser)));
  });
}

/// A method, a filter or a test.
Node parse_application(Parser& parser, Node::Kind kind, std::string name, Node operand) {
  std::vector<Node> arguments;
  arguments.push_back(std::move(operand));
  parse_arguments(parser, arguments);
  return parser.node(kind, std::move(name), std::move(arguments));
}

template <class Number>
Node parse_number(Parser& parser) {
  const std::string& text = parser.peek().text;
  Number number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc())
    parser.fail(fmt::format("the number {} is too large", text));
  parser.take();
  return parser.constant(number);
}

Node parse_name(Parser& parser) {
  std::string name = parser.take_name();
  if (name == "true" || name == "True") return parser.constant(true);
  if (name == "false" || name == "False") return parser.constant(false);
  if (name == "none" || name == "None") return parser.constant(nullptr);
  if (!parser.sees({"("})) return parser.make(variable, std::move(name));
  std::vector<Node> arguments;
  parse_arguments(parser, arguments);
  return parser.node(call, std::move(name), std::move(arguments));
}

Node parse_primary(Parser& parser) {
  if (parser.sees(Token::Kind::name)) return parse_name(parser);
  if (parser.sees(Token::Kind::number)) {
    const bool is_whole = parser.peek().text.find_first_of(".e") == std::string::npos;
    return is_whole ? parse_number<int64_t>(parser) : parse_number<double>(parser);
  }
  if (parser.sees(Token::Kind::string)) {
    std::string text;
    while (parser.sees(Token::Kind::string)) text += parser.take().text;
    return parser.constant(std::move(text));
  }
  if (parser.skip("(")) {
    Node inner = parser.sees({")"}) ? parser.make(list, "") : parse_tuple(parser);
    parser.expect(")");
    return inner;
  }
  std::vector<Node> items;
  if (parser.skip("[")) {
    parse_items(parser, "]", [&] { items.push_back(parse_expression(parser)); });
    return parser.node(list, "", std::move(items));
  }
  if (!parser.skip("{")) parser.fail(fmt::format("expected a value, but found {}", parser.peek().text));
  parse_items(parser, "}", [&] {
    items.push_back(parse_expression(parser));
    parser.expect(":");
    items.push_back(parse_expression(parser));
  });
  return parser.node(dict, "", std::move(items));
}

Node parse_subscript(Parser& parser, Node object) {
  std::vector<Node> parts;
  parts.push_back(std::move(object));
  do {
    parts.push_back(parser.sees({":", "]"}) ? parser.constant(nullptr) : parse_expression(parser));
  } while (parts.size() < 4 && parser.skip(":"));
  parser.expect("]");
  if (parts.size() == 3) parts.push_back(parser.constant(nullptr));
  const Node::Kind kind = parts.size() == 2 ? item : slice;
  return parser.node(kind, "", std::move(parts));
}

Node parse_postfix(Parser& parser) {
  Node node = parse_primary(parser);
  while (parser.sees({".", "["})) {
    if (parser.take().text == "[") {
      node = parse_subscript(parser, std::move(node));
    } else if (parser.sees(Token::Kind::number)) {
      node = parser.make(item, "", std::move(node), parse_number<int64_t>(parser));
    } else {
      const std::string name = parser.take_name();
      if (parser.sees({"("})) {
        node = parse_application(parser, method, name, std::move(node));
      } else {
        node = parser.make(attribute, name, std::move(node));
      }
    }
  }
  return node;
}

Node parse_signed(Parser& parser) {
  if (!parser.sees({"-", "+"})) return parse_postfix(parser);
  const Parser::Nested nested(parser);
  std::string sign = parser.take().text;
  return parser.make(operation, std::move(sign), parser.constant(int64_t{0}), parse_signed(parser));
}

Node parse_test(Parser& parser, Node operand) {
  const Parser::Nested nested(parser);
  const bool is_negated = parser.skip("not");
  std::string name = parser.take_name();
  // One argument needs no brackets, as in `is divisibleby 2`.
  const bool has_bare_argument =
      parser.sees(Token::Kind::string) || parser.sees(Token::Kind::number) || parser.sees({"[", "{"}) ||
      (parser.sees(Token::Kind::name) && !parser.sees({"and", "or", "else", "if", "is"}));
  Node result = has_bare_argument
                    ? parser.make(test, std::move(name), std::move(operand), parse_postfix(parser))
                    : parse_application(parser, test, std::move(name), std::move(operand));
  return is_negated ? parser.make(negation, "", std::move(result)) : std::move(result);
}

Node parse_unary(Parser& parser) { return parse_filters(parser, parse_signed(parser)); }

Node parse_chain(Parser& parser, Node::Kind kind, Parser::Words operators, Node (*parse_operand)(Parser&)) {
  Node left = parse_operand(parser);
  while (parser.sees(operators)) {
    std::string name = parser.take().text;
    left = parser.make(kind, std::move(name), std::move(left), parse_operand(parser));
  }
  return left;
}

Node parse_product(Parser& parser) {
  return parse_chain(parser, operation, {"*", "/", "//", "%"}, parse_unary);
}

Node parse_joined(Parser& parser) { return parse_chain(parser, operation, {"~"}, parse_product); }

Node parse_sum(Parser& parser) { return parse_chain(parser, operation, {"+", "-"}, parse_joined); }

Node parse_comparison(Parser& parser) {
  std::vector<Node> parts;
  parts.push_back(parse_sum(parser));
  while (parser.sees({"==", "!=", "<", "<=", ">", ">=", "in"}) ||
         (parser.sees({"not"}) && parser.sees({"in"}, 1))) {
    std::string name = parser.skip("not") ? "not " : "";
    name += parser.take().text;
    parts.push_back(parser.make(keyword, std::move(name), parse_sum(parser)));
  }
  if (parts.size() == 1) return std::move(parts[0]);
  return parser.node(comparison, "", std::move(parts));
}

Node parse_negation(Parser& parser) {
  if (!parser.skip("not")) return parse_comparison(parser);
  const Parser::Nested nested(parser);
  return parser.make(negation, "", parse_negation(parser));
}

Node parse_conjunction(Parser& parser) { return parse_chain(parser, conjunction, {"and"}, parse_negation); }

}  // namespace

Node parse_filters(Parser& parser, Node operand) {
  while (parser.sees({"|", "is"})) {
    operand = parser.take().text == "is"
                  ? parse_test(parser, std::move(operand))
                  : parse_application(parser, filter, parser.take_name(), std::move(operand));
  }
  return operand;
}

Node parse_disjunction(Parser& parser) { return parse_chain(parser, disjunction, {"or"}, parse_conjunction); }

Node parse_expression(Parser& parser) {
  const Parser::Nested nested(parser);
  Node value = parse_disjunction(parser);
  while (parser.skip("if")) {
    Node condition = parse_disjunction(parser);
    value = parser.make(choice, "", std::move(condition), std::move(value),
                        parser.skip("else") ? parse_expression(parser) : parser.constant({}));
  }
  return value;
}

Node parse_tuple(Parser& parser, Node (*parse_item)(Parser&)) {
  const Parser::Nested nested(parser);
  std::vector<Node> items;
  items.push_back(parse_item(parser));
  if (!parser.sees({","})) return std::move(items[0]);
  while (parser.skip(",") && !parser.sees({")"}) && !parser.sees(Token::Kind::end_tag))
    items.push_back(parse_item(parser));
  return parser.node(list, "", std::move(items));
}

}  // namespace trainer::jinja
