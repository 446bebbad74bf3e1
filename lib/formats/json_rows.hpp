#pragma once

#include "base/encoding.hpp"

namespace trainer::formats {

/// Cuts JSON Lines, or one JSON list, into the texts of its rows. Only the current row is in memory.
class JsonRows {
 public:
  static constexpr size_t max_row_bytes = 16 << 20;

  struct Row {
    std::string text;
    int64_t line = 0;  ///< Where it starts, from 1.
  };

  /// `file` is for errors.
  JsonRows(TextDecoder text, Path file) : text_(std::move(text)), file_(std::move(file)) {}

  /// Nothing at the end.
  std::optional<Row> next();

 private:
  enum class State { start, lines, list, after_list };

  /// Whether there is a byte at the position, after decoding more if need be.
  bool has_more();
  bool skip_space();
  void take(size_t count, Row& row);
  Row take_line();
  Row take_item();
  [[noreturn]] void refuse_at(int64_t line, std::string_view complaint) const;

  TextDecoder text_;
  Path file_;
  std::string block_;
  size_t at_ = 0;
  int64_t line_ = 1;
  State state_ = State::start;
};

}  // namespace trainer::formats
