#pragma once

#include "formats/csv.hpp"

namespace trainer::data {

/// Positions in a table's header.
using Columns = std::vector<size_t>;

/// The names of the columns that a model learns from: all but those `taken`, those without a name, and the
/// row numbers that a data-frame library has written. It says in the log what it leaves out, and rewinds the
/// table.
Strings choose_features(formats::CsvReader& table, const Columns& taken);

/// Those of `columns` in which most cells that are not gaps are not numbers. A few such cells are more likely
/// typing errors. It rewinds the table.
Columns find_text_columns(formats::CsvReader& table, const Columns& columns);

}  // namespace trainer::data
