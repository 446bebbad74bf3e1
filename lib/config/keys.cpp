#include "config/keys.hpp"

#include <algorithm>
#include <array>

#include "base/contains.hpp"
#include "config/yaml.hpp"

namespace trainer::config {
namespace {

using Form = Kind::Form;

constexpr const char* keys_yaml =
#include "keys.yaml.inc"
    ;

Kind parse_kind(std::string_view text) {
  const std::string_view inner = text.substr(1, text.size() - 2);
  if (text.starts_with('<')) return {Form::block, std::string(inner)};
  if (text.starts_with('[')) {
    const size_t comma = inner.starts_with('[') ? std::string_view::npos : inner.find(',');
    if (comma == std::string_view::npos) return {Form::list, "list", {parse_kind(inner)}};
    return {Form::pair, "pair", {parse_kind(inner.substr(0, comma))}};
  }
  // These are in the order of `Form`. Any other text is a literal word, the form that follows them.
  constexpr std::array plain{"integer", "number", "boolean", "text", "path", "duration", "size", "map"};
  return {static_cast<Form>(std::find(plain.begin(), plain.end(), text) - plain.begin()), std::string(text)};
}

std::vector<Kind> parse_kinds(const std::string& text) {
  constexpr std::string_view or_list = "...";
  std::vector<Kind> kinds;
  Kind list{Form::list, "list"};
  for (const std::string& part : split(text, '|')) {
    std::string_view kind = trim(part);
    if (kind.ends_with(or_list)) {
      kind.remove_suffix(or_list.size());
      list.item.push_back(parse_kind(kind));
    }
    kinds.push_back(parse_kind(kind));
  }
  if (!list.item.empty()) kinds.push_back(list);
  return kinds;
}

std::vector<Key> parse_keys(const Node& map) {
  std::vector<Key> keys;
  for (const Node& row : map.children) {
    const Node& fallback = *row.find("1");
    Key& key = keys.emplace_back(Key{.name = row.key,
                                     .kinds = parse_kinds(row.children.front().text),
                                     .is_required = fallback.text == "required",
                                     .meaning = row.children.back().text});
    if (fallback.is_list()) key.default_value = to_one_line(fallback);
    if (fallback.is_scalar() && !key.is_required) key.default_value = fallback.text;
  }
  return keys;
}

Block parse_block(const Node& entry) {
  Block block{entry.key, entry.find("title")->text};
  if (const Node* keys = entry.find("keys")) block.keys = parse_keys(*keys);
  if (const Node* types = entry.find("types")) {
    for (const Node& variant : types->children)
      block.variants.push_back({split(variant.key, ' '), parse_keys(variant)});
  }
  block.type_key.name = "type";
  for (const std::string& type : block.types()) block.type_key.kinds.push_back({Form::word, type});
  if (const Node* type = entry.find("default_type")) block.type_key.default_value = type->text;
  return block;
}

const Block* block_within(const std::vector<Kind>& kinds) {
  for (const Kind& kind : kinds) {
    if (kind.form == Form::block) return &block_named(kind.name);
    if (const Block* block = block_within(kind.item)) return block;
  }
  return nullptr;
}

const Key* key_named(const std::vector<Key>& keys, std::string_view name) {
  const auto found = std::find_if(keys.begin(), keys.end(), [&](const Key& key) { return key.name == name; });
  return found == keys.end() ? nullptr : &*found;
}

}  // namespace

const Block* Key::block() const { return block_within(kinds); }

Strings Key::words() const {
  Strings all;
  for (const Kind& kind : kinds) {
    if (kind.form == Form::word) all.push_back(kind.name);
  }
  return all;
}

const Key* Block::find(std::string_view key, std::string_view type) const {
  if (key == type_key.name) return &type_key;
  for (const Variant& variant : variants) {
    const Key* own = contains(variant.types, type) ? key_named(variant.keys, key) : nullptr;
    if (own != nullptr) return own;
  }
  return key_named(keys, key);
}

Strings Block::types() const {
  Strings all;
  for (const Variant& variant : variants) all.insert(all.end(), variant.types.begin(), variant.types.end());
  return all;
}

const std::vector<Block>& blocks() {
  static const std::vector<Block> all = [] {
    const Node tree = parse_yaml(keys_yaml, {"keys.yaml"});
    std::vector<Block> parsed;
    for (const Node& entry : tree.children) parsed.push_back(parse_block(entry));
    return parsed;
  }();
  return all;
}

const Block& block_named(std::string_view name) {
  const auto found =
      std::find_if(blocks().begin(), blocks().end(), [&](const Block& block) { return block.name == name; });
  return blocks().at(found - blocks().begin());
}

}  // namespace trainer::config
