#include "jinja/parser.hpp"

#include "base/contains.hpp"

namespace trainer::jinja {

bool Parser::sees(Words words, size_t ahead) const {
  const Token& token = peek(ahead);
  return (token.kind == Token::Kind::name || token.kind == Token::Kind::symbol) &&
         contains(words, token.text);
}

void Parser::expect(std::string_view word) {
  if (!skip(word)) fail(fmt::format("expected {}, but found {}", word, peek().text));
}

std::string Parser::take_name() {
  if (!sees(Token::Kind::name)) fail(fmt::format("expected a name, but found {}", peek().text));
  return take().text;
}

Node Parser::node(Node::Kind kind, std::string name, std::vector<Node> children) const {
  int height = 0;
  for (const Node& child : children) height = std::max(height, child.height + 1);
  if (height > max_height) fail(fmt::format("an expression is over the limit of {} operators", max_height));
  const int line = children.empty() ? peek().line : children[0].line;
  return {kind, line, std::move(name), std::move(children), {}, height};
}

}  // namespace trainer::jinja
