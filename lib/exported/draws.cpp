#include "exported/draws.hpp"

#include <algorithm>

#include "base/contains.hpp"

namespace trainer::exported {
namespace {

/// Without `aten.`, the overload, and the underscore of an in-place form.
std::string base_name(const Draws::Node& node) {
  const Strings parts = split(node.target, '.');
  std::string name = parts.size() > 1 ? parts[1] : "";
  if (name.ends_with('_')) name.pop_back();
  return name;
}

}  // namespace

std::optional<Draws::Kind> Draws::kind_of(const std::string& value) const {
  const auto found = kinds_.find(value);
  return found == kinds_.end() ? std::nullopt : std::optional(found->second);
}

void Draws::mark(const Node& node, Kind kind) {
  for (const std::string& result : node.results) {
    const auto tensor = program_.tensors.find(result);
    if (tensor == program_.tensors.end()) continue;
    if (is_floating(tensor->second.dtype)) {
      kinds_.try_emplace(result, kind);
    } else {
      made_mask_ = true;
    }
  }
}

void Draws::follow(const Node& node, bool is_view) {
  std::vector<std::optional<Kind>> given;
  bool is_scaled = false;
  for (const auto& [key, argument] : node.arguments) {
    if (program_.tensors.contains(argument.text)) given.push_back(kind_of(argument.text));
    is_scaled |= key == "alpha";
  }
  const auto drawn = std::count_if(given.begin(), given.end(), [](auto kind) { return kind.has_value(); });
  if (drawn == 0) return;
  const std::string name = base_name(node);
  const bool has_uniform = drawn == 1 && contains(given, Kind::uniform);
  if (is_view || contains(Strings{"to", "type_as", "clone", "_to_copy"}, name)) {
    if (const auto kind = given[0]) mark(node, *kind);
  } else if (has_uniform && !is_scaled && (name == "add" || name == "sub")) {
    mark(node, Kind::uniform);
  } else if (has_uniform && name == "floor") {
    mark(node, Kind::bernoulli);
  } else if (drawn == std::ssize(given) || contains(Strings{"lt", "le", "gt", "ge"}, name)) {
    mark(node, Kind::other);
  }
}

}  // namespace trainer::exported
