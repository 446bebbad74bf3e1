#pragma once

#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace trainer::formats {

using Json = nlohmann::json;

/// Limits the depth and the number of values, and so the stack and memory that anything after it can use.
Json parse_json(std::string_view text);

/// Runs `read`, and gives its errors the name of the file that it reads.
template <class Read>
auto reading(const std::string& source, const Read& read) {
  try {
    return read();
  } catch (const Json::exception& error) {
    constexpr size_t longest_detail = 200;
    refuse("{} is damaged: {}", source, std::string_view(error.what()).substr(0, longest_detail));
  } catch (const InputError& error) {
    if (std::string_view(error.what()).find(source) != std::string_view::npos) throw;
    refuse("{}: {}", source, error.what());
  }
}

/// These are stricter than the library, which iterates over a scalar and casts between kinds of number.
const Json::array_t& list_of(const Json& json);
int64_t integer_of(const Json& json);

/// An object's member; null if it has none.
const Json& member(const Json& object, const char* key);

/// The same, as a `T`, with a value for when it is null.
template <class T>
T member_or(const Json& object, const char* key, T fallback) {
  return member(object, key).is_null() ? std::move(fallback) : object.at(key).get<T>();
}

}  // namespace trainer::formats
