#pragma once

#include <nlohmann/json.hpp>
#include <random>
#include <vector>

namespace trainer::test {

inline void collect_values(nlohmann::json& json, std::vector<nlohmann::json*>& values) {
  values.push_back(&json);
  if (!json.is_structured()) return;
  for (nlohmann::json& child : json) collect_values(child, values);
}

/// Changes a random part of the JSON. Half of the changes keep its type, so that they get past the parser.
inline void mutate(nlohmann::json& json, std::mt19937& random) {
  static const auto awkward = nlohmann::json::parse(
      R"([null, -1, 0, 1, 2147483648, 9223372036854775807, -9223372036854775808, 18446744073709551615, 1e300,
          "", [], {}, true])");
  std::vector<nlohmann::json*> values;
  collect_values(json, values);
  nlohmann::json& changed = *values[random() % values.size()];
  const auto choice = random() % 4;
  if (choice == 0) {
    changed = awkward[random() % awkward.size()];
  } else if (choice == 1 && changed.is_number_integer()) {
    changed = static_cast<int>(random() % 17) - 8;
  } else {
    if (choice > 1) std::erase_if(values, [&](const auto* other) { return other->type() != changed.type(); });
    changed = nlohmann::json(*values[random() % values.size()]);
  }
}

}  // namespace trainer::test
