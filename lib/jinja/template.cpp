#include "jinja/template.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "base/error.hpp"
#include "jinja/builtins.hpp"
#include "jinja/json.hpp"
#include "jinja/operators.hpp"

namespace trainer::jinja {
namespace {

/// Variables. Each pass through a loop has its own, and so has each call of a macro.
struct Scope {
  const Scope* outer = nullptr;
  std::unordered_map<std::string, Value> variables;
  // In the body of a loop.
  const List* items = nullptr;
  int64_t index = 0;
};

Value loop_attribute(const Scope& scope, const std::string& name) {
  const int64_t index = scope.index;
  const int64_t length = std::ssize(*scope.items);
  if (name == "index" || name == "index0") return index + (name == "index" ? 1 : 0);
  if (name == "revindex" || name == "revindex0") return length - index - (name == "revindex" ? 0 : 1);
  if (name == "first") return index == 0;
  if (name == "last") return index == length - 1;
  if (name == "length") return length;
  if (name == "previtem") return index > 0 ? (*scope.items)[index - 1] : Value();
  if (name == "nextitem") return index + 1 < length ? (*scope.items)[index + 1] : Value();
  refuse("loop.{} is not supported", name);
}

class Renderer {
 public:
  Renderer(const Dict& variables, std::time_t now) : now_(now) {
    for (const auto& [name, value] : variables) globals_.variables[name.text()] = value;
    globals_.variables["strftime_now"] = true;  // Templates ask whether it is defined.
  }

  Rendering render(const Node& root) && {
    const Budget budget;
    try {
      run(root, globals_);
    } catch (const InputError& error) {
      refuse("line {}: {}", line_, error.what());
    }
    return std::move(result_);
  }

 private:
  using Kind = Node::Kind;
  enum class Flow { next, leave_loop, skip_rest };

  Flow run(const Node& node, Scope& scope) {
    Budget::spend();
    const std::vector<Node>& parts = node.children;
    if (node.kind == Kind::break_loop) return Flow::leave_loop;
    if (node.kind == Kind::continue_loop) return Flow::skip_rest;
    if (node.kind == Kind::sequence) return run_all(parts, scope);
    if (node.kind == Kind::branches) return run_branches(parts, scope);
    if (node.kind == Kind::output) result_.text += to_text(evaluate(parts[0], scope));
    if (node.kind == Kind::assignment) assign(parts[0], evaluate(parts[1], scope), scope);
    if (node.kind == Kind::loop) run_loop(parts, scope);
    if (node.kind == Kind::macro) macros_[node.name] = &node;
    if (node.kind == Kind::generation) run_generation(parts[0], scope);
    return Flow::next;
  }

  Flow run_all(const std::vector<Node>& statements, Scope& scope) {
    for (const Node& statement : statements) {
      if (const Flow flow = run(statement, scope); flow != Flow::next) return flow;
    }
    return Flow::next;
  }

  Flow run_branches(const std::vector<Node>& parts, Scope& scope) {
    for (size_t i = 0; i < parts.size(); i += 2) {
      if (evaluate(parts[i], scope).is_true()) return run(parts[i + 1], scope);
    }
    return Flow::next;
  }

  void run_loop(const std::vector<Node>& parts, const Scope& scope) {
    const Value all = iterate(evaluate(parts[1], scope));
    List items;
    for (const Value& item : all.list()) {
      Scope trial{&scope};
      assign(parts[0], item, trial);
      if (evaluate(parts[2], trial).is_true()) items.push_back(item);
    }
    for (int64_t index = 0; index < std::ssize(items); ++index) {
      Scope inner{&scope, {}, &items, index};
      assign(parts[0], items[index], inner);
      const size_t begin = result_.text.size();
      const Flow flow = run(parts[3], inner);
      if (captures_ == 0 && result_.text.size() > begin)
        result_.by_item[items[index].identity()] = {begin, result_.text.size()};
      if (flow == Flow::leave_loop) break;
    }
    if (Scope inner{&scope}; items.empty()) run(parts[4], inner);
  }

  void run_generation(const Node& body, const Scope& scope) {
    if (captures_ > 0) refuse("generation inside a macro or a set block is not supported");
    Scope inner{&scope};
    const size_t begin = result_.text.size();
    run(body, inner);
    result_.generated.push_back({begin, result_.text.size()});
  }

  void assign(const Node& target, const Value& value, Scope& scope) {
    Budget::spend_on_bytes(target.name.size());
    if (target.kind == Kind::attribute) return evaluate(target.children[0], scope).assign(target.name, value);
    if (target.kind == Kind::variable) {
      scope.variables[target.name] = value;
      return;
    }
    const Value items = iterate(value);
    if (items.list().size() != target.children.size())
      refuse("cannot unpack {} values into {}", items.list().size(), target.children.size());
    Budget::spend(target.children.size());
    for (size_t i = 0; i < target.children.size(); ++i) assign(target.children[i], items.list()[i], scope);
  }

  /// What `body` writes, as a value.
  Value capture(const Node& body, Scope scope) {
    // Each level may be as deep as its syntax tree, and the stack must hold them all.
    constexpr int max_depth = 1000;
    const int cost = body.height + 1;
    captures_ += cost;
    if (captures_ > max_depth) refuse("its macros call each other too deeply");
    std::string outer = std::exchange(result_.text, "");
    run(body, scope);
    captures_ -= cost;
    return std::exchange(result_.text, std::move(outer));
  }

  Value evaluate(const Node& node, const Scope& scope) {
    Budget::spend(1 + node.name.size() / Budget::bytes_per_step);
    line_ = node.line;
    const auto part = [&](size_t index) { return evaluate(node.children[index], scope); };
    switch (node.kind) {
      case Kind::constant: return node.value;
      case Kind::variable: return look_up(node.name, scope);
      case Kind::list: return arguments_of(node, scope).positional;
      case Kind::dict: return dict_of(arguments_of(node, scope).positional);
      case Kind::attribute: return attribute_of(node, scope);
      case Kind::item: return item_of(part(0), part(1));
      case Kind::slice: return slice_of(part(0), part(1), part(2), part(3));
      case Kind::negation: return !part(0).is_true();
      case Kind::conjunction:
      case Kind::disjunction: {
        const Value left = part(0);
        return left.is_true() == (node.kind == Kind::disjunction) ? left : part(1);
      }
      case Kind::operation: {
        const Value left = part(0);
        return operate(node.name, left, part(1));
      }
      case Kind::comparison: return compare_in_turn(node.children, scope);
      case Kind::choice: return part(part(0).is_true() ? 1 : 2);
      case Kind::capture: return capture(node.children[0], {&scope});
      default: return apply(node, arguments_of(node, scope));
    }
  }

  bool compare_in_turn(const std::vector<Node>& parts, const Scope& scope) {
    Value left = evaluate(parts[0], scope);
    for (size_t i = 1; i < parts.size(); ++i) {
      const Value right = evaluate(parts[i].children[0], scope);
      if (!operate(parts[i].name, left, right).is_true()) return false;
      left = right;
    }
    return true;
  }

  static Value look_up(const std::string& name, const Scope& scope) {
    if (const auto found = scope.variables.find(name); found != scope.variables.end()) return found->second;
    if (name == "loop" && scope.items != nullptr) refuse("loop is supported only with an attribute");
    return scope.outer != nullptr ? look_up(name, *scope.outer) : Value();
  }

  Value attribute_of(const Node& node, const Scope& scope) {
    const Node& object = node.children[0];
    if (object.kind == Kind::variable && object.name == "loop") {
      for (const Scope* outer = &scope; outer != nullptr; outer = outer->outer) {
        if (outer->items != nullptr) return loop_attribute(*outer, node.name);
      }
    }
    return item_of(evaluate(object, scope), node.name);
  }

  static Value dict_of(const List& keys_and_values) {
    Dict entries;
    for (size_t i = 0; i < keys_and_values.size(); i += 2)
      entries.emplace_back(keys_and_values[i], keys_and_values[i + 1]);
    return entries;
  }

  Arguments arguments_of(const Node& node, const Scope& scope) {
    Arguments arguments;
    for (const Node& child : node.children) {
      if (child.kind == Kind::keyword) {
        arguments.named.emplace_back(child.name, evaluate(child.children[0], scope));
      } else if (child.kind == Kind::keywords) {
        const Value entries = evaluate(child.children[0], scope);
        Budget::spend(entries.dict().size());
        std::ranges::copy(entries.dict(), std::back_inserter(arguments.named));
      } else {
        arguments.positional.push_back(evaluate(child, scope));
      }
    }
    return arguments;
  }

  Value apply(const Node& node, Arguments arguments) {
    if (node.kind == Kind::call) {
      if (const auto macro = macros_.find(node.name); macro != macros_.end())
        return call_macro(*macro->second, arguments);
      return node.name == "strftime_now" ? format_time(arguments.bind({"format"})[0].text())
                                         : call_function(node.name, arguments);
    }
    const Value operand = arguments.take_first();
    if (node.kind == Kind::test) return apply_test(node.name, operand, arguments);
    return (node.kind == Kind::filter ? apply_filter : call_method)(node.name, operand, arguments);
  }

  Value call_macro(const Node& macro, const Arguments& arguments) {
    std::vector<std::string_view> parameters;
    for (size_t i = 1; i < macro.children.size(); ++i) parameters.emplace_back(macro.children[i].name);
    const List given = arguments.bind(parameters);
    Scope scope{&globals_};
    for (size_t i = 0; i < given.size(); ++i) {
      const Node& parameter = macro.children[i + 1];
      const bool is_passed = i < arguments.positional.size() || given[i].is_defined();
      scope.variables[parameter.name] = is_passed ? given[i] : default_of(parameter, scope);
    }
    return capture(macro.children[0], std::move(scope));
  }

  Value default_of(const Node& parameter, const Scope& scope) {
    if (std::exchange(is_in_default_, true)) refuse("a macro as the default of a parameter is not supported");
    Value value = evaluate(parameter.children[0], scope);
    is_in_default_ = false;
    return value;
  }

  Value format_time(const std::string& format) const {
    Budget::spend(format.size());
    std::tm time{};
    gmtime_r(&now_, &time);
    std::array<char, 1024> text{};
    return std::string(text.data(), std::strftime(text.data(), text.size(), format.c_str(), &time));
  }

  std::time_t now_;
  Scope globals_;
  std::map<std::string, const Node*> macros_;
  Rendering result_;
  int captures_ = 0;  ///< Above 0 while the output goes into a value.
  bool is_in_default_ = false;
  int line_ = 1;
};

Node parse_within_limit(std::string_view source) {
  if (source.size() > Template::max_source_bytes)
    refuse("it is over the limit of {} bytes", Template::max_source_bytes);
  return parse(source);
}

bool holds_generation(const Node& node) {
  return node.kind == Node::Kind::generation || std::ranges::any_of(node.children, holds_generation);
}

}  // namespace

Template::Template(std::string_view source)
    : root_(parse_within_limit(source)), has_generation_blocks_(holds_generation(root_)) {}

Rendering Template::render(const Dict& variables, std::time_t now) const {
  return Renderer(variables, now).render(root_);
}

}  // namespace trainer::jinja
