#include "support/checks.hpp"

#include <cmath>
#include <numeric>

namespace trainer::test {

void check_close(const Numbers& actual, const Numbers& expected, double tolerance) {
  REQUIRE(actual.size() == expected.size());
  const double squares = std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0);
  const double typical = std::sqrt(squares / static_cast<double>(expected.size()));
  std::string first_miss;
  for (size_t i = 0; i < actual.size() && first_miss.empty(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= tolerance * (std::abs(expected[i]) + typical)) continue;
    first_miss = fmt::format("value {} is {}, not {}", i, actual[i], expected[i]);
  }
  CHECK_MESSAGE(first_miss.empty(), first_miss);
}

void check_contains(const std::string& text, const Strings& parts) {
  for (const std::string& part : parts) {
    CHECK_MESSAGE(text.find(part) != std::string::npos, "no \"", part, "\" in: ", text);
  }
}

void check_refuses(const std::function<void()>& work, const Strings& parts) {
  try {
    work();
    FAIL_CHECK("accepted, but should have said: ", join(parts));
  } catch (const InputError& error) {
    check_contains(error.what(), parts);
  }
}

int count_occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

}  // namespace trainer::test
