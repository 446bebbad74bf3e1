#pragma once

#include <initializer_list>

#include "base/error.hpp"
#include "jinja/lexer.hpp"
#include "jinja/syntax.hpp"

namespace trainer::jinja {

/// A position in the tokens, which the parsers of statements and of expressions share.
class Parser {
 public:
  using Words = std::initializer_list<std::string_view>;

  static constexpr int max_nesting = 64;
  static constexpr int max_height = 400;

  /// Counts a level of recursion while it lives.
  class Nested {
   public:
    explicit Nested(Parser& parser) : parser_(parser) {
      if (++parser.nesting_ > max_nesting)
        parser.fail(fmt::format("it is nested deeper than the limit of {}", max_nesting));
    }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --parser_.nesting_; }

   private:
    Parser& parser_;
  };

  explicit Parser(std::string_view source) : tokens_(tokenize(source)) {}

  const Token& peek(size_t ahead = 0) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }
  const Token& take() { return tokens_[std::min(at_++, tokens_.size() - 1)]; }
  bool sees(Token::Kind kind) const { return peek().kind == kind; }
  /// Whether the token is one of these names or symbols.
  bool sees(Words words, size_t ahead = 0) const;
  bool skip(std::string_view word) { return sees({word}) && ++at_ > 0; }
  void expect(std::string_view word);
  std::string take_name();
  [[noreturn]] void fail(std::string_view message) const { refuse("line {}: {}", peek().line, message); }

  Node node(Node::Kind kind, std::string name, std::vector<Node> children) const;
  Node constant(Value value) const { return {.line = peek().line, .value = std::move(value)}; }
  /// Takes the children one by one, which an initializer list would copy.
  template <class... Child>
  Node make(Node::Kind kind, std::string name, Child... child) const {
    std::vector<Node> children;
    (children.push_back(std::move(child)), ...);
    return node(kind, std::move(name), std::move(children));
  }

 private:
  std::vector<Token> tokens_;
  size_t at_ = 0;
  int nesting_ = 0;
};

Node parse_expression(Parser& parser);
/// An expression that stops at `if`.
Node parse_disjunction(Parser& parser);
/// One item, or several with commas between them, which make a list.
Node parse_tuple(Parser& parser, Node (*parse_item)(Parser&) = parse_expression);
/// Applies any `| filter` that follows to `operand`.
Node parse_filters(Parser& parser, Node operand);

}  // namespace trainer::jinja
