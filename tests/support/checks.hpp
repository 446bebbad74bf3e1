#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace trainer::test {

using Numbers = std::vector<double>;

/// Each value may differ by `tolerance` times the sum of its own size and the typical size.
void check_close(const Numbers& actual, const Numbers& expected, double tolerance);

/// The gap from 1 to the next number in tf32, bf16 or fp16.
inline double last_place(const std::string& precision) { return precision == "bf16" ? 0x1p-7 : 0x1p-10; }

void check_contains(const std::string& text, const Strings& parts);

/// `work` must throw an InputError whose message has all of `parts`.
void check_refuses(const std::function<void()>& work, const Strings& parts);

int count_occurrences(const std::string& text, const std::string& part);

}  // namespace trainer::test
