#include "formats/json_rows.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace trainer::formats {

std::optional<JsonRows::Row> JsonRows::next() {
  if (state_ == State::start && skip_space()) {
    state_ = block_[at_] == '[' ? State::list : State::lines;
    if (state_ == State::list) ++at_;
  }
  if (state_ == State::list && skip_space() && block_[at_] == ']') {
    ++at_;
    state_ = State::after_list;
  }
  if (!skip_space()) {
    if (state_ == State::list) refuse_at(line_, "the list is not closed");
    return std::nullopt;
  }
  if (state_ == State::after_list)
    refuse_at(line_, "text follows the end of the list; in JSON Lines each line is an object");
  return state_ == State::lines ? take_line() : take_item();
}

bool JsonRows::has_more() {
  while (at_ == block_.size()) {
    block_.clear();
    at_ = 0;
    if (!text_.append_block(block_)) return false;
  }
  return true;
}

bool JsonRows::skip_space() {
  for (; has_more(); ++at_) {
    if (block_[at_] != ' ' && block_[at_] != '\t' && block_[at_] != '\n') return true;
    if (block_[at_] == '\n') ++line_;
  }
  return false;
}

void JsonRows::take(size_t count, Row& row) {
  const std::string_view piece = std::string_view(block_).substr(at_, count);
  line_ += std::ranges::count(piece, '\n');
  at_ += piece.size();
  row.text += piece;
  if (row.text.size() > max_row_bytes)
    refuse_at(row.line, fmt::format("the row is over the limit of {} MiB", max_row_bytes >> 20));
}

JsonRows::Row JsonRows::take_line() {
  Row row{.line = line_};
  while (has_more() && block_[at_] != '\n') take(block_.find('\n', at_) - at_, row);
  return row;
}

JsonRows::Row JsonRows::take_item() {
  Row row{.line = line_};
  int64_t depth = 0;
  bool is_in_string = false;
  bool is_escaped = false;
  const auto ends_item = [&](char c) {
    if (std::exchange(is_escaped, false)) return false;
    is_escaped = is_in_string && c == '\\';
    if (c == '"') is_in_string = !is_in_string;
    if (is_in_string) return false;
    if (c == '[' || c == '{') ++depth;
    if (c == ']' || c == '}') --depth;
    return depth < 0 || (depth == 0 && c == ',');
  };
  while (has_more()) {
    const auto rest = block_.begin() + static_cast<ptrdiff_t>(at_);
    take(std::find_if(rest, block_.end(), ends_item) - rest, row);
    if (at_ == block_.size()) continue;
    if (block_[at_] == '}') refuse_at(line_, "a } closes nothing");
    if (block_[at_] == ',') ++at_;
    return row;
  }
  refuse_at(row.line, "the list is not closed");
}

void JsonRows::refuse_at(int64_t line, std::string_view complaint) const {
  refuse("{}:{}: {}", file_.string(), line, complaint);
}

}  // namespace trainer::formats
