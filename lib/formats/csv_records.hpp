#pragma once

#include <deque>
#include <vector>

#include "base/encoding.hpp"

namespace trainer::formats {

/// Splits text into records, and records into cells. Only the current record is in memory.
class CsvRecords {
 public:
  using Cells = std::vector<std::string_view>;
  enum class Outcome { read, none, unclosed_quote, text_after_quote, too_long, too_wide };

  static constexpr size_t max_columns = 1 << 20;
  static constexpr size_t max_record_bytes = 64 << 20;

  CsvRecords(TextDecoder text, char separator) : text_(std::move(text)), separator_(separator) {}
  CsvRecords(const CsvRecords&) = delete;
  CsvRecords& operator=(const CsvRecords&) = delete;

  /// From now on quoted cells are not trimmed, and nothing but spaces may follow a closing quote.
  void keep_quoted_text() { keeps_quoted_text_ = true; }
  Outcome next();
  /// The cells, unquoted and trimmed, without trailing empty ones. They are valid until the next call of
  /// `next`.
  Cells& cells() { return cells_; }
  const Cells& cells() const { return cells_; }
  /// The record as it is written.
  std::string_view text() const { return record_; }
  /// The number of cells, including trailing empty ones.
  size_t width() const { return width_; }
  /// The line on which the record starts, counted from 1.
  int64_t line() const { return line_; }

 private:
  /// Returns nothing if the record continues past the text decoded so far.
  std::optional<Outcome> split_record();
  /// These two consume one record from `rest`. The first is faster, but needs a whole line without quotes.
  void split_plain_line(std::string_view& rest, size_t length);
  std::optional<Outcome> split_cell_by_cell(std::string_view& rest);
  /// Consumes `rest` up to the next separator.
  Outcome add_cell(std::string_view& rest);
  /// Consumes `rest` up to the closing quote. Returns null if there is none.
  std::string* take_quoted(std::string_view& rest);
  std::string_view take_plain(std::string_view& rest) const;
  void decode_more();

  TextDecoder text_;
  char separator_;
  bool keeps_quoted_text_ = false;
  std::string buffer_;
  size_t position_ = 0;
  bool has_all_text_ = false;
  std::string_view record_;
  Cells cells_;
  size_t width_ = 0;
  std::deque<std::string> unquoted_;  ///< Storage for cells whose text differs from that in the buffer.
  int64_t line_ = 0;
  int64_t next_line_ = 1;
};

}  // namespace trainer::formats
