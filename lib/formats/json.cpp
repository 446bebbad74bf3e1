#include "formats/json.hpp"

namespace trainer::formats {

Json parse_json(std::string_view text) {
  constexpr int max_depth = 100;
  constexpr size_t max_values = 5'000'000;
  int depth = 0;
  size_t values = 0;
  bool is_in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char character = text[at];
    if (character == '\\') ++at;
    if (character == '"') is_in_string = !is_in_string;
    if (is_in_string) continue;
    const bool opens = character == '[' || character == '{';
    if (character == ']' || character == '}') --depth;
    if (opens && ++depth > max_depth) refuse("its JSON is nested deeper than the limit of {}", max_depth);
    if ((opens || character == ',') && ++values > max_values)
      refuse("its JSON is over the limit of {} values", max_values);
  }
  return Json::parse(text);
}

const Json::array_t& list_of(const Json& json) { return json.get_ref<const Json::array_t&>(); }

int64_t integer_of(const Json& json) {
  if (!json.is_number_integer() || (json.is_number_unsigned() && json.get<uint64_t>() > INT64_MAX))
    refuse("it is damaged: a 64-bit integer was expected");
  return json.get<int64_t>();
}

const Json& member(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

}  // namespace trainer::formats
