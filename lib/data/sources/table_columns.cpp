#include "data/sources/table_columns.hpp"

#include <array>
#include <cmath>
#include <unordered_set>

#include "base/contains.hpp"
#include "base/log.hpp"
#include "formats/csv_numbers.hpp"

namespace trainer::data {
namespace {

/// What pandas and Arrow call a column that has no name.
bool is_placeholder(const std::string& name) {
  return name.empty() || matches_glob("Unnamed: [0-9]*", name) ||
         matches_glob("__index_level_[0-9]*__", name);
}

/// What pandas, Polars and R call the row numbers that they add. Filtering or shuffling leaves them distinct.
bool is_index_name(std::string_view name) {
  constexpr auto names =
      std::to_array<std::string_view>({"index", "level_0", "row_nr", "rowid", "rownames", "...1"});
  return contains(names, name);
}

/// What R, Spark and Excel call a first column of any content.
bool is_first_column_name(std::string_view name) {
  constexpr auto names = std::to_array<std::string_view>({"X", "V1", "_c0", "Column1"});
  return contains(names, name);
}

/// What the first rows of a column hold.
struct ColumnProfile {
  bool is_filled = false;
  bool counts_rows = true;  ///< It goes up by one from 0 or 1.
  bool is_whole = false;    ///< Its values could be row numbers. Only tracked where the name suggests that.
  bool is_distinct = true;
  double last = 0;
  std::unordered_set<double> seen;

  void add(std::string_view cell, int64_t row) {
    is_filled |= !cell.empty();
    if (!counts_rows && !is_whole) return;
    const double value = formats::parse_either_number(cell).value_or(NAN);
    counts_rows &= row == 0 ? value == 0 || value == 1 : value == last + 1;
    is_whole &= value >= 0 && value == std::floor(value);
    if (is_whole) is_distinct &= seen.insert(value).second;
    last = value;
  }
};

std::vector<ColumnProfile> empty_profiles(const Strings& header) {
  std::vector<ColumnProfile> profiles;
  profiles.reserve(header.size());
  for (const std::string& name : header)
    profiles.push_back({.is_whole = is_index_name(name) || is_first_column_name(name)});
  return profiles;
}

/// Whether a column holds row numbers.
enum class RowNumbers { no, perhaps, yes };

RowNumbers holds_row_numbers(const std::string& name, const ColumnProfile& profile, int64_t rows) {
  // In fewer rows than this, real values may count up by chance.
  constexpr int64_t telling_rows = 10;
  if (is_index_name(name) && profile.is_whole)
    return profile.is_distinct ? RowNumbers::yes : RowNumbers::perhaps;
  if (rows < telling_rows) return RowNumbers::no;
  if (profile.counts_rows) return is_first_column_name(name) ? RowNumbers::yes : RowNumbers::perhaps;
  return profile.is_whole && profile.is_distinct ? RowNumbers::perhaps : RowNumbers::no;
}

}  // namespace

Strings choose_features(formats::CsvReader& table, const Columns& taken) {
  constexpr int64_t profiled_rows = 1000;
  const Strings& header = table.header();
  std::vector<ColumnProfile> profiles = empty_profiles(header);
  int64_t rows = 0;
  for (; rows < profiled_rows && table.next(); ++rows) {
    for (size_t column = 0; column < header.size(); ++column)
      profiles[column].add(table.cells()[column], rows);
  }
  table.rewind();

  const std::unordered_set<size_t> is_taken(taken.begin(), taken.end());
  const bool has_several = header.size() > is_taken.size() + 1;
  Strings features;
  Strings left_out;
  Strings counting;
  for (size_t column = 0; column < header.size(); ++column) {
    if (is_taken.contains(column)) continue;
    const std::string& name = header[column];
    const ColumnProfile& profile = profiles[column];
    const RowNumbers row_numbers = has_several ? holds_row_numbers(name, profile, rows) : RowNumbers::no;
    if (is_placeholder(name) || row_numbers == RowNumbers::yes) {
      if (profile.is_filled) left_out.push_back(name.empty() ? fmt::format("column {}", column + 1) : name);
      continue;
    }
    features.push_back(name);
    if (row_numbers == RowNumbers::perhaps) counting.push_back(name);
  }
  const std::string file = table.file().string();
  if (!left_out.empty())
    log::warning(
        "{}: row numbers and columns without a name are left out, such as {}; rename one to make it an input",
        file, join_some(left_out));
  if (!counting.empty())
    log::warning("{}: {} looks like row numbers, but is an input; it may belong in ignore", file,
                 join_some(counting));
  if (features.empty()) refuse("{} has no column left to learn from", file);
  return features;
}

Columns find_text_columns(formats::CsvReader& table, const Columns& columns) {
  std::vector<int64_t> lead_of_text(columns.size());
  while (table.next()) {
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::string_view cell = table.cells()[columns[i]];
      if (formats::parse_either_number(cell)) {
        --lead_of_text[i];
      } else if (!formats::is_missing(cell)) {
        ++lead_of_text[i];
      }
    }
  }
  table.rewind();
  Columns found;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (lead_of_text[i] > 0) found.push_back(columns[i]);
  }
  return found;
}

}  // namespace trainer::data
