#pragma once

#include <memory>

#include "base/names.hpp"
#include "formats/csv_header.hpp"
#include "formats/csv_records.hpp"

namespace trainer::formats {

/// Refuses a workbook, whatever its name.
TextDecoder open_sheet(const Path& file);

/// Reads a CSV table as spreadsheets save it: in any common encoding, separated by commas, semicolons, tabs
/// or bars, and possibly with title lines above the header. Only the current row is in memory.
class CsvReader {
 public:
  /// Refuses a table that lacks any of the `wanted` columns.
  CsvReader(TextDecoder text, const Path& file, const WantedColumns& wanted);
  CsvReader(const Path& file, const WantedColumns& wanted) : CsvReader(open_sheet(file), file, wanted) {}

  const Path& file() const { return file_; }
  char separator() const { return header_.separator; }
  /// A column without a name has an empty one.
  const Strings& header() const { return header_.names; }
  /// Refuses a name that matches no column, or more than one.
  std::vector<size_t> columns(const Strings& names) const;
  size_t column(const std::string& name) const { return columns({name})[0]; }

  /// For cells of prose, until the next `rewind`: see CsvRecords.
  void keep_quoted_text() { records_->keep_quoted_text(); }
  /// Goes back to before the first row.
  void rewind();
  /// Moves to the next row that is not blank. False at the end.
  bool next();
  /// The current row's cells, trimmed, one for each column. They are valid until the next call of `next`.
  const CsvRecords::Cells& cells() const { return records_->cells(); }
  /// A quick test: false if no cell of the row holds this character.
  bool may_hold(char c) const {
    return records_->text().find(c == separator() ? '"' : c) != std::string_view::npos;
  }
  /// The line on which the row starts, counted from 1.
  int64_t line() const { return records_->line(); }
  std::string locate(int64_t line) const;
  /// Refuses a cell of the current row.
  [[noreturn]] void refuse_cell(size_t column, std::string_view complaint) const;

 private:
  bool next_record();

  Path file_;
  TextDecoder text_;
  CsvHeader header_;
  NameIndex index_;
  std::unique_ptr<CsvRecords> records_;
};

/// Quotes a cell if necessary. Text that a spreadsheet would run as a formula gets a leading apostrophe.
std::string csv_cell(std::string_view text);
/// One line of CSV, without the newline.
std::string csv_row(Strings texts);

}  // namespace trainer::formats
