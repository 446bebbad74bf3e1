#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/contains.hpp"
#include "schema/blocks.hpp"
#include "schema/schema.hpp"

namespace trainer::schema {
namespace {

using Json = nlohmann::ordered_json;
using Form = Kind::Form;

Json link_to(const std::string& definition) { return {{"$ref", "#/definitions/" + definition}}; }

/// Converts a default to JSON. Anything but a number, a boolean or a list of numbers becomes a string.
Json literal(const std::string& yaml) {
  const Json parsed = Json::parse(yaml, nullptr, false);
  return parsed.is_discarded() ? Json(yaml) : parsed;
}

Json any_of(const std::vector<Kind>& kinds);

Json describe(const Kind& kind) {
  switch (kind.form) {
    case Form::integer:
    case Form::number:
    case Form::duration:
    case Form::size:
    case Form::block: return link_to(kind.name);
    case Form::boolean: return {{"type", "boolean"}};
    case Form::text:
    case Form::path: return {{"type", {"string", "number"}}};
    case Form::map: return {{"type", "object"}};
    case Form::word: return {{"const", literal(kind.name)}};
    case Form::list: return {{"type", "array"}, {"items", any_of(kind.item)}};
    case Form::pair: break;
  }
  return {{"type", "array"}, {"items", any_of(kind.item)}, {"minItems", 2}, {"maxItems", 2}};
}

Json any_of(const std::vector<Kind>& kinds) {
  Json options;
  for (const Kind& kind : kinds) options.push_back(describe(kind));
  options.push_back(link_to("deferred"));
  return {{"anyOf", options}};
}

Json properties_of(const std::vector<Key>& keys) {
  Json properties = Json::object();
  for (const Key& key : keys) {
    Json& property = properties[key.name] = any_of(key.kinds);
    if (!key.meaning.empty()) property["description"] = key.meaning;
    if (key.default_value) property["default"] = literal(*key.default_value);
  }
  return properties;
}

void add_names(const std::vector<Key>& keys, Json& names) {
  for (const Key& key : keys) {
    if (!contains(names, key.name)) names.push_back(key.name);
  }
}

/// A map without `type` may inherit it from another config file, so the keys of every type are allowed there.
Json describe(const Block& block) {
  Json schema{{"title", block.title}, {"type", "object"}, {"properties", properties_of(block.keys)}};
  Json common = Json::array();
  add_names(block.keys, common);
  if (!block.variants.empty()) {
    common.push_back("type");
    schema["properties"]["type"] = {{"anyOf", {{{"enum", block.types()}}, link_to("deferred")}}};
  }
  Json all = common;
  for (const Variant& variant : block.variants) {
    Json names = common;
    add_names(variant.keys, names);
    add_names(variant.keys, all);
    const Json is_chosen{{"properties", {{"type", {{"enum", variant.types}}}}}, {"required", {"type"}}};
    const Json then{{"properties", properties_of(variant.keys)}, {"propertyNames", {{"enum", names}}}};
    schema["allOf"].push_back({{"if", is_chosen}, {"then", then}});
    // This lets editors complete the keys when the type is implied.
    if (contains(variant.types, "sequential") ||
        contains(variant.types, block.type_key.default_value.value_or("")))
      schema["properties"].update(properties_of(variant.keys));
  }
  schema["propertyNames"] = {{"enum", all}};
  return schema;
}

/// Strings are allowed too, because YAML 1.1 reads 1e-3 as a string, and YAML 1.2 reads 1_000 as one.
Json number_like(const char* type, const std::string& pattern) {
  return {{"type", {type, "string"}}, {"pattern", "^" + pattern + "$"}};
}

/// A list of values, a range, or a map of further keys.
Json describe_sweep_parameter() {
  const auto range = [](const char* name, Json end) {
    const Json ends{{"type", "array"},
                    {"items", {{"anyOf", {std::move(end), link_to("deferred")}}}},
                    {"minItems", 2},
                    {"maxItems", 2}};
    return Json{{"type", "object"},
                {"properties", {{name, {{"anyOf", {ends, link_to("deferred")}}}}}},
                {"required", {name}},
                {"additionalProperties", false}};
  };
  const Json positive{{"allOf", {link_to("number"), {{"exclusiveMinimum", 0}}}}};
  const Json nested{{"type", "object"},
                    {"propertyNames", {{"not", {{"enum", {"uniform", "log_uniform", "int"}}}}}},
                    {"additionalProperties", link_to("sweep_parameter")}};
  return {{"anyOf",
           {{{"type", "array"}, {"minItems", 1}},
            range("uniform", link_to("number")),
            range("log_uniform", positive),
            range("int", link_to("integer")),
            nested,
            link_to("deferred")}}};
}

}  // namespace

std::string json_schema() {
  const std::string digits = "[0-9][0-9_]*";
  const std::string decimal = fmt::format(R"(({0}(\.[0-9_]*)?|\.{0})([eE][-+]?[0-9]+)?)", digits);
  Json definitions{
      {"integer", number_like("integer", fmt::format(R"([-+]?{0}([eE]\+?[0-9]+)?)", digits))},
      {"number", number_like("number", "[-+]?" + decimal)},
      {"duration", number_like("number", fmt::format("({0}|( *{0}[smhd])+)", decimal))},
      {"size", {{"type", "string"}, {"pattern", fmt::format("^{} *[kKmMgGtT][iI]?[bB]?$", decimal)}}},
      {"deferred",
       {{"description", "null unsets a key, and ${...} stands for any value"},
        {"type", {"null", "string"}},
        {"pattern", R"(\$\{)"}}}};
  const std::vector<Block> blocks = all_blocks();
  for (size_t i = 1; i < blocks.size(); ++i) definitions[blocks[i].name] = describe(blocks[i]);
  definitions["sweep_parameter"] = describe_sweep_parameter();
  Json& parameters = definitions["sweep"]["properties"]["parameters"];
  parameters["additionalProperties"] = link_to("sweep_parameter");
  // Under a dotted key the product takes only a list or a range.
  parameters["patternProperties"][R"(\.)"] = {
      {"allOf",
       {link_to("sweep_parameter"), {{"propertyNames", {{"enum", {"uniform", "log_uniform", "int"}}}}}}}};
  Json schema{{"$schema", "http://json-schema.org/draft-07/schema#"}};
  schema.update(describe(blocks.front()));
  schema["title"] = "trainer config";
  schema["definitions"] = definitions;
  return schema.dump(2) + "\n";
}

}  // namespace trainer::schema
