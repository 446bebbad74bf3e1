#include <utility>

#include "jinja/parser.hpp"

namespace trainer::jinja {
namespace {

Node parse_variable(Parser& parser) { return parser.make(Node::Kind::variable, parser.take_name()); }

class StatementParser : Parser {
 public:
  using Parser::Parser;

  /// Reads up to one of the `closers`, and leaves that word as the next token.
  Node parse_body(Words closers) {
    const Nested nested(*this);
    std::vector<Node> statements;
    while (!sees(Token::Kind::end)) {
      const Token& token = take();
      if (token.kind == Token::Kind::data) {
        statements.push_back(make(Kind::output, "", constant(token.text)));
        continue;
      }
      if (token.kind == Token::Kind::begin_statement && sees(closers))
        return node(Kind::sequence, "", std::move(statements));
      statements.push_back(token.kind == Token::Kind::begin_output
                               ? make(Kind::output, "", parse_tuple(*this))
                               : parse_statement());
      close_tag();
    }
    if (closers.size() > 0) fail(fmt::format("{} is missing", *closers.begin()));
    return node(Kind::sequence, "", std::move(statements));
  }

 private:
  using Kind = Node::Kind;

  void close_tag() {
    if (!sees(Token::Kind::end_tag))
      fail(fmt::format("expected the end of the tag, but found {}", peek().text));
    take();
  }

  /// The rest of the opening tag, the body, and the word that closes it.
  Node parse_block(std::string_view closer) {
    close_tag();
    const bool was_in_loop = std::exchange(is_in_loop_, false);
    Node body = parse_scope({closer});
    is_in_loop_ = was_in_loop;
    take();
    return body;
  }

  Node parse_scope(Words closers) {
    ++scopes_;
    Node body = parse_body(closers);
    --scopes_;
    return body;
  }

  Node parse_statement() {
    if (skip("if")) return parse_branches();
    if (skip("for")) return parse_loop();
    if (skip("set")) return parse_assignment();
    if (skip("macro")) return parse_macro();
    if (skip("generation")) return make(Kind::generation, "", parse_block("endgeneration"));
    if (is_in_loop_ && skip("break")) return make(Kind::break_loop, "");
    if (is_in_loop_ && skip("continue")) return make(Kind::continue_loop, "");
    fail(fmt::format("the tag {} is not supported here", peek().text));
  }

  Node parse_branches() {
    std::vector<Node> parts;
    for (std::string word = "if"; word != "endif"; word = take().text) {
      parts.push_back(word == "else" ? constant(true) : parse_tuple(*this));
      close_tag();
      parts.push_back(word == "else" ? parse_body({"endif"}) : parse_body({"endif", "elif", "else"}));
    }
    return node(Kind::branches, "", std::move(parts));
  }

  Node parse_target() {
    const bool has_brackets = skip("(");
    Node target = parse_tuple(*this, parse_variable);
    if (has_brackets) expect(")");
    return target;
  }

  Node parse_loop() {
    std::vector<Node> parts;
    parts.push_back(parse_target());
    expect("in");
    parts.push_back(parse_tuple(*this, parse_disjunction));
    parts.push_back(skip("if") ? parse_expression(*this) : constant(true));
    close_tag();
    const bool was_in_loop = std::exchange(is_in_loop_, true);
    parts.push_back(parse_scope({"endfor", "else"}));
    is_in_loop_ = was_in_loop;
    parts.push_back(take().text == "else" ? parse_block("endfor") : make(Kind::sequence, ""));
    return node(Kind::loop, "", std::move(parts));
  }

  Node parse_assignment() {
    Node target = parse_target();
    if (skip(".")) target = make(Kind::attribute, take_name(), std::move(target));
    return make(Kind::assignment, "", std::move(target),
                skip("=") ? parse_tuple(*this) : make(Kind::capture, "", parse_block("endset")));
  }

  // A macro sees only the template's own variables, so one within a loop could not see those of the loop.
  Node parse_macro() {
    if (scopes_ > 0) fail("a macro inside a loop or another block is not supported");
    std::string name = take_name();
    std::vector<Node> parts(1);
    for (expect("("); !skip(")");) {
      std::string parameter = take_name();
      parts.push_back(
          make(Kind::keyword, std::move(parameter), skip("=") ? parse_expression(*this) : constant({})));
      if (!sees({")"})) expect(",");
    }
    parts[0] = parse_block("endmacro");
    return node(Kind::macro, std::move(name), std::move(parts));
  }

  bool is_in_loop_ = false;
  int scopes_ = 0;
};

}  // namespace

Node parse(std::string_view source) { return StatementParser(source).parse_body({}); }

}  // namespace trainer::jinja
