#pragma once

#include <map>
#include <set>

#include "formats/csv.hpp"

namespace trainer::data {

/// Collects the cells of a table that cannot be used, so that one error can name every column that needs
/// work.
class BadCells {
 public:
  enum class Kind { missing, text, too_large, no_date };

  /// The advice depends on what a column is for.
  enum class Role { target, input, new_input };

  /// A cell of the current row.
  void add(const formats::CsvReader& table, size_t column, Kind kind, Role role);
  bool empty() const { return columns_.empty(); }
  [[noreturn]] void refuse_all(const formats::CsvReader& table, int64_t rows) const;

 private:
  struct BadColumn {
    int64_t first_line = 0;
    std::string first_complaint;
    int64_t cells = 0;
    int64_t ignorable_cells = 0;
    bool holds_text = false;
  };

  std::map<size_t, BadColumn> columns_;
  std::set<Role> roles_with_gaps_;
};

}  // namespace trainer::data
