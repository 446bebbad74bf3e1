#pragma once

#include "base/files.hpp"
#include "base/text.hpp"

namespace trainer::formats {

/// A table as people save it: in any usual encoding, with commas, semicolons, tabs or bars, perhaps under a
/// title. A copy reads on from the same row.
class CsvReader {
 public:
  /// The header is the widest of the first rows that has all of `columns`.
  CsvReader(const Path& file, const Strings& columns);

  const Path& file() const { return file_; }
  char separator() const { return separator_; }
  /// A column without a name has an empty one.
  const Strings& header() const { return header_; }
  /// Refuses a name that no column has, or several.
  size_t column(const std::string& name) const;

  /// Moves to the next row that is not blank. False at the end.
  bool next();
  /// Without the spaces around them, and as many as the header's.
  const Strings& cells() const { return cells_; }
  /// Where the row starts, from 1.
  int64_t line() const { return line_; }
  std::string locate(int64_t line) const;
  /// Of the current row.
  [[noreturn]] void refuse_cell(size_t column, std::string_view complaint) const;

 private:
  enum class Record { read, none, unclosed_quote };

  void find_header(const Strings& columns);
  Record read_record();
  bool read_quoted(std::string& cell);

  Path file_;
  Bytes rest_;
  char separator_ = ',';
  Strings header_;
  Strings cells_;
  int64_t line_ = 0;
  int64_t next_line_ = 1;
};

/// Quoted if need be. What a spreadsheet would run as a formula gets an apostrophe before it.
std::string csv_cell(std::string_view text);
/// Without its line end.
std::string csv_row(Strings texts);

}  // namespace trainer::formats
