#include "formats/exported_nodes.hpp"

#include <set>

namespace trainer::formats::pt2 {
namespace {

using Argument = ExportedProgram::Argument;
using Arguments = std::vector<Argument>;
using ArgumentKind = Argument::Kind;

/// The tag of the items of a list with this tag, or nothing if it is not a list's.
std::optional<std::string_view> item_tag(std::string_view tag) {
  static const std::map<std::string_view, std::string_view> tags{
      {"as_tensors", "as_tensor"},
      {"as_ints", "as_int"},
      {"as_floats", "as_float"},
      {"as_strings", "as_string"},
      {"as_bools", "as_bool"},
      {"as_sym_ints", "as_sym_int"},
      {"as_sym_floats", "as_sym_float"},
      {"as_sym_bools", "as_sym_bool"},
      {"as_optional_tensors", "as_optional_tensor"},
      {"as_nested_tensors", "as_tensors"},
      {"as_int_lists", "as_ints"},
      {"as_float_lists", "as_floats"}};
  const auto found = tags.find(tag);
  return found == tags.end() ? std::nullopt : std::optional(found->second);
}

Argument tagged_argument(std::string_view tag, const Json& value) {
  if (const auto of_items = item_tag(tag)) {
    Argument list{.kind = ArgumentKind::list};
    for (const Json& item : list_of(value)) list.items.push_back(tagged_argument(*of_items, item));
    return list;
  }
  if (tag.starts_with("as_sym_") || tag == "as_optional_tensor") return argument_of(value);
  if (tag == "as_none") return {};
  if (tag == "as_tensor") return {.kind = ArgumentKind::value, .text = name_of(value.at("name"))};
  if (tag == "as_name") return {.kind = ArgumentKind::value, .text = name_of(value)};
  if (tag == "as_int") return {.kind = ArgumentKind::integer, .integer = integer_of(value)};
  if (tag == "as_float") return {.kind = ArgumentKind::number, .number = number_of(value)};
  if (tag == "as_bool") return {.kind = ArgumentKind::boolean, .integer = value.get<bool>() ? 1 : 0};
  if (tag == "as_string") return {.kind = ArgumentKind::text, .text = value.get<std::string>()};
  if (tag == "as_scalar_type")
    return {.kind = ArgumentKind::dtype, .dtype = widened(scalar_of(value, "an operator's dtype"))};
  if (tag == "as_complex") refuse("an operator takes a complex number, which is not supported");
  // An unknown kind of argument might change a result, so it cannot pass as one of these.
  static const std::set<std::string_view> others{
      "as_device",   "as_layout",     "as_memory_format",     "as_graph",
      "as_operator", "as_custom_obj", "as_string_to_argument"};
  if (!others.contains(tag)) refuse("an operator takes an unknown kind of argument, {:.100}", tag);
  return {.kind = ArgumentKind::other};
}

void append_leaves(Argument argument, Arguments& leaves) {
  if (argument.kind != ArgumentKind::list) return leaves.push_back(std::move(argument));
  for (Argument& item : argument.items) append_leaves(std::move(item), leaves);
}

Arguments flattened(const Json& arguments) {
  Arguments leaves;
  for (const Json& argument : list_of(arguments)) append_leaves(argument_of(argument), leaves);
  return leaves;
}

std::string target_of(const Json& node) {
  constexpr std::string_view prefix = "torch.ops.";
  std::string target = name_of(node.at("target"));
  if (target.starts_with(prefix)) target.erase(0, prefix.size());
  return target.erase(0, target.find_first_not_of('_'));
}

/// The position of the first comma outside brackets. A path can have a slice or a subscript in it.
size_t first_outer_comma(std::string_view text) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '(' || text[at] == '[') ++depth;
    if (text[at] == ')' || text[at] == ']') --depth;
    if (text[at] == ',' && depth == 0) return at;
  }
  return text.size();
}

/// `nn_module_stack` is "key,path,class" for each module, joined by semicolons.
std::vector<ExportedProgram::Module> modules_of(const Json& node) {
  constexpr ptrdiff_t max_modules = 100;
  const std::string stack = node.at("metadata").value("nn_module_stack", "");
  if (std::ranges::count(stack, ';') >= max_modules)
    refuse("its modules are nested deeper than the limit of {}", max_modules);
  std::vector<ExportedProgram::Module> modules;
  for (const std::string& entry : split(stack, ';')) {
    const size_t path = first_outer_comma(entry) + 1;
    const size_t end = entry.rfind(',');
    if (end == std::string::npos || end <= path || entry.starts_with("_empty_nn_module_stack")) continue;
    modules.push_back({entry.substr(path, end - path), entry.substr(entry.find_last_of(".,") + 1)});
  }
  return modules;
}

/// What the names of one graph stand for in the program. A subgraph has names of its own.
class Scope {
 public:
  void bind(const std::string& name, Argument meaning) {
    if (name.empty() || !meanings_.emplace(name, std::move(meaning)).second)
      refuse("it is damaged: the value \"{}\" is made twice or has no name", name);
  }

  Argument resolve(Argument argument) const {
    for (Argument& item : argument.items) item = resolve(std::move(item));
    if (argument.kind != ArgumentKind::value) return argument;
    const auto found = meanings_.find(argument.text);
    if (found == meanings_.end())
      refuse("it is damaged: the value {} is read before it is made", argument.text);
    return found->second;
  }

 private:
  std::map<std::string, Argument> meanings_;
};

/// What the `with` blocks around a node have set.
struct Context {
  bool has_gradient = true;
  bool allows_half = true;
};

class NodeReader {
 public:
  explicit NodeReader(ExportedProgram& program) : program_(program) {}

  Arguments read_main(const Json& graph) {
    Scope scope;
    for (const auto& state : program_.state) define(state.value, state.name, graph, scope);
    for (const auto& input : program_.inputs) define(input.value, "the input " + input.name, graph, scope);
    return read(graph, scope, {});
  }

 private:
  Arguments read(const Json& graph, Scope& scope, Context context) {
    for (const Json& node : list_of(graph.at("nodes"))) {
      const std::string target = target_of(node);
      const auto flag = [&](size_t position) {
        return node.at("inputs").at(position).at("arg").at("as_bool").get<bool>();
      };
      if (target == "higher_order.wrap_with_set_grad_enabled") {
        // It takes (enabled, body, operands...).
        inline_body(node, 1, scope, {flag(0), context.allows_half});
      } else if (target == "higher_order.wrap_with_autocast") {
        // It takes (device_type, dtype, enabled, cache_enabled, body, operands...).
        inline_body(node, 4, scope, {context.has_gradient, flag(2)});
      } else {
        add_node(node, graph, scope, context);
      }
    }
    Arguments outputs = flattened(graph.at("outputs"));
    for (Argument& output : outputs) output = scope.resolve(std::move(output));
    return outputs;
  }

  void add_node(const Json& json, const Json& graph, Scope& scope, Context context) {
    ExportedProgram::Node node{.target = target_of(json),
                               .modules = modules_of(json),
                               .has_gradient = context.has_gradient,
                               .allows_half = context.allows_half};
    for (const Json& input : list_of(json.at("inputs")))
      node.arguments.emplace_back(name_of(input.at("name")), scope.resolve(argument_of(input.at("arg"))));
    const std::string owner = "a result of " + node.target;
    for (const Argument& result : flattened(json.at("outputs")))
      node.results.push_back(result.kind == ArgumentKind::value ? define(result.text, owner, graph, scope)
                                                                : "");
    mark_copy(node);
    program_.nodes.push_back(std::move(node));
  }

  /// A cast between two kinds of floats copies, which the widened dtypes would not show.
  void mark_copy(ExportedProgram::Node& node) {
    const bool is_cast = node.target.starts_with("aten.to.") || node.target == "aten.type_as.default";
    if (!is_cast || node.arguments.empty() || node.results.empty() ||
        scalar_types_[node.arguments[0].second.text] == scalar_types_[node.results[0]])
      return;
    std::erase_if(node.arguments, [](const auto& argument) { return argument.first == "copy"; });
    node.arguments.emplace_back("copy", Argument{.kind = ArgumentKind::boolean, .integer = 1});
  }

  void inline_body(const Json& node, size_t position, Scope& outer, Context context) {
    const Json& inputs = node.at("inputs");
    const Json& body = inputs.at(position).at("arg").at("as_graph").at("graph");
    const Arguments parameters = flattened(body.at("inputs"));
    Arguments operands;
    for (size_t i = position + 1; i < inputs.size(); ++i)
      append_leaves(outer.resolve(argument_of(inputs.at(i).at("arg"))), operands);
    if (operands.size() != parameters.size()) refuse_mismatch(node);
    Scope inner;
    for (size_t i = 0; i < parameters.size(); ++i) bind_alias(parameters[i], operands[i], inner);

    const Arguments returned = read(body, inner, context);
    const Arguments results = flattened(node.at("outputs"));
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i].kind != ArgumentKind::value) continue;
      if (results.size() != returned.size()) refuse_mismatch(node);
      bind_alias(results[i], returned[i], outer);
    }
  }

  static void bind_alias(const Argument& alias, const Argument& meaning, Scope& scope) {
    if (alias.kind != ArgumentKind::value) return;
    check_name(meaning.text);
    scope.bind(alias.text, meaning);
  }

  [[noreturn]] static void refuse_mismatch(const Json& node) {
    refuse("it is damaged: the operands or results of {} do not fit its body", target_of(node));
  }

  /// Returns the value's name in the program, which differs if another graph has taken this one.
  std::string define(const std::string& name, const std::string& owner, const Json& graph, Scope& scope) {
    std::string unique = name;
    while (!taken_.insert(unique).second) unique = fmt::format("{}~{}", name, ++renamed_);
    scope.bind(name, {.kind = ArgumentKind::value, .text = unique});
    const auto lists = [&](const char* table) {
      return graph.contains(table) && graph.at(table).contains(name);
    };
    if (lists("tensor_values")) {
      program_.tensors[unique] = tensor_of(graph.at("tensor_values").at(name), owner);
      scalar_types_[unique] = integer_of(graph.at("tensor_values").at(name).at("dtype"));
    } else if (!lists("sym_int_values") && !lists("sym_bool_values") && !lists("sym_float_values")) {
      refuse("it is damaged: the value {} has no shape", name);
    }
    return unique;
  }

  ExportedProgram& program_;
  std::set<std::string> taken_;
  std::map<std::string, int64_t> scalar_types_;
  size_t renamed_ = 0;
};

}  // namespace

ExportedProgram::Argument argument_of(const Json& json) {
  const Union given = union_of(json);
  return tagged_argument(given.tag, given.value);
}

std::vector<ExportedProgram::Argument> read_nodes(const Json& graph, ExportedProgram& program) {
  return NodeReader(program).read_main(graph);
}

}  // namespace trainer::formats::pt2
