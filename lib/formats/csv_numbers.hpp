#pragma once

#include <optional>

#include "formats/csv.hpp"

namespace trainer::formats {

enum class Decimal { point, comma };

/// A finite number as a spreadsheet shows it, with or without groups of thousands; true is 1 and false is 0.
std::optional<double> parse_number(std::string_view cell, Decimal decimal);
/// Whether a cell is empty, or one of the words that programs write for a value that they lack.
bool is_missing(std::string_view cell);

/// The decimal mark in these columns of the remaining rows. Refuses a table that has both, or that only has
/// numbers such as 1,234.
Decimal find_decimal(CsvReader table, const std::vector<size_t>& columns);

}  // namespace trainer::formats
