#include "config/json.hpp"

namespace trainer::config {

nlohmann::ordered_json to_json(const Node& node) {
  using Json = nlohmann::ordered_json;
  if (node.is_scalar()) return node.is_text ? Json(node.text) : Json::parse(node.text);
  Json json = node.is_map() ? Json::object() : node.is_list() ? Json::array() : Json();
  for (const Node& child : node.children)
    (node.is_map() ? json[child.key] : json.emplace_back()) = to_json(child);
  return json;
}

Node from_json(const nlohmann::json& json, const Origin& origin) {
  if (json.is_null()) return {.origin = origin};
  if (json.is_primitive()) {
    return {.kind = Node::Kind::scalar,
            .text = json.is_string() ? json.get<std::string>() : json.dump(),
            .origin = origin,
            .is_text = json.is_string()};
  }
  Node node{.kind = json.is_object() ? Node::Kind::map : Node::Kind::list, .origin = origin};
  for (const auto& item : json.items()) {
    if (node.is_map() && item.value().is_null()) continue;
    node.children.push_back(from_json(item.value(), origin));
    if (node.is_map()) node.children.back().key = item.key();
  }
  return node;
}

}  // namespace trainer::config
