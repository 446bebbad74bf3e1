#include "formats/csv_records.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/text.hpp"

namespace trainer::formats {
namespace {

std::string_view trim_any_spaces(std::string_view cell) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  cell = trim(cell);
  while (cell.starts_with(no_break_space)) cell = trim(cell.substr(no_break_space.size()));
  while (cell.ends_with(no_break_space)) cell = trim(cell.substr(0, cell.size() - no_break_space.size()));
  return cell;
}

std::string_view trim_cell(std::string_view cell) {
  const auto is_visible_ascii = [](char c) { return static_cast<signed char>(c) > ' '; };
  return cell.empty() || (is_visible_ascii(cell.front()) && is_visible_ascii(cell.back()))
             ? cell
             : trim_any_spaces(cell);
}

/// A bit mask over up to 64 bytes, set where the byte equals `wanted`.
uint64_t find_in_block(std::string_view block, char wanted) {
  constexpr uint64_t gathers_low_bits = 0x0102040810204080;
  std::array<uint8_t, 64> matches{};
  for (size_t i = 0; i < block.size(); ++i) matches[i] = block[i] == wanted ? 1 : 0;
  uint64_t bits = 0;
  int shift = 0;
  for (const uint64_t eight : std::bit_cast<std::array<uint64_t, 8>>(matches)) {
    bits |= (eight * gathers_low_bits >> 56) << shift;
    shift += 8;
  }
  return bits;
}

}  // namespace

CsvRecords::Outcome CsvRecords::next() {
  line_ = next_line_;
  while (true) {
    if (const auto outcome = split_record()) return *outcome;
    if (buffer_.size() - position_ > max_record_bytes) return Outcome::too_long;
    decode_more();
  }
}

// Doubling the buffered text keeps the total time linear when a long record needs several attempts.
void CsvRecords::decode_more() {
  buffer_.erase(0, position_);
  position_ = 0;
  for (const size_t wanted = 2 * buffer_.size() + 1; buffer_.size() < wanted && !has_all_text_;)
    has_all_text_ = !text_.append_block(buffer_);
}

std::optional<CsvRecords::Outcome> CsvRecords::split_record() {
  std::string_view rest = std::string_view(buffer_).substr(position_);
  if (rest.empty()) return has_all_text_ ? std::optional(Outcome::none) : std::nullopt;
  next_line_ = line_ + 1;
  const size_t length = rest.find('\n');
  const bool is_plain = length < max_columns && rest.substr(0, length).find('"') == std::string_view::npos;
  if (is_plain) {
    split_plain_line(rest, length);
  } else if (const auto outcome = split_cell_by_cell(rest); outcome != Outcome::read) {
    return outcome;
  }
  width_ = cells_.size();
  while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  record_ = {&buffer_[position_], rest.data()};
  position_ += record_.size();
  return Outcome::read;
}

// Cells differ in length, so a loop that branches on each separator would often be mispredicted. This one
// first finds all the separators in 64 bytes at once.
void CsvRecords::split_plain_line(std::string_view& rest, size_t length) {
  const char* const line = rest.data();
  const char* start = line;
  cells_.clear();
  for (size_t block = 0; block < length; block += 64) {
    for (uint64_t marks = find_in_block(rest.substr(block, std::min<size_t>(64, length - block)), separator_);
         marks != 0; marks &= marks - 1) {
      const char* const end = line + block + std::countr_zero(marks);
      cells_.push_back(trim_cell({start, end}));
      start = end + 1;
    }
  }
  cells_.push_back(trim_cell({start, line + length}));
  rest.remove_prefix(length + 1);
}

std::optional<CsvRecords::Outcome> CsvRecords::split_cell_by_cell(std::string_view& rest) {
  cells_.clear();
  unquoted_.clear();
  for (bool is_last = false; !is_last;) {
    if (cells_.size() == max_columns) return Outcome::too_wide;
    const Outcome outcome = add_cell(rest);
    if ((outcome == Outcome::unclosed_quote || rest.empty()) && !has_all_text_) return std::nullopt;
    if (outcome != Outcome::read) return outcome;
    is_last = rest.empty() || rest.front() == '\n';
    rest.remove_prefix(rest.empty() ? 0 : 1);
  }
  return Outcome::read;
}

CsvRecords::Outcome CsvRecords::add_cell(std::string_view& rest) {
  while (rest.starts_with(' ')) rest.remove_prefix(1);
  if (!rest.starts_with('"')) {
    cells_.push_back(trim_cell(take_plain(rest)));
    return Outcome::read;
  }
  std::string* const quoted = take_quoted(rest);
  if (quoted == nullptr) return Outcome::unclosed_quote;
  const std::string_view after = take_plain(rest);
  if (keeps_quoted_text_ && !trim(after).empty()) return Outcome::text_after_quote;
  cells_.push_back(keeps_quoted_text_ ? std::string_view(*quoted) : trim_cell(quoted->append(after)));
  return Outcome::read;
}

std::string_view CsvRecords::take_plain(std::string_view& rest) const {
  const auto* end = std::find_if(rest.begin(), rest.end(),
                                 [separator = separator_](char c) { return c == separator || c == '\n'; });
  const std::string_view cell(rest.begin(), end);
  rest.remove_prefix(cell.size());
  return cell;
}

std::string* CsvRecords::take_quoted(std::string_view& rest) {
  std::string& cell = unquoted_.emplace_back();
  while (true) {
    const size_t quote = rest.find('"', 1);
    if (quote == std::string_view::npos) return nullptr;
    const std::string_view piece = rest.substr(1, quote - 1);
    next_line_ += std::count(piece.begin(), piece.end(), '\n');
    cell += piece;
    rest.remove_prefix(quote + 1);
    if (!rest.starts_with('"')) return &cell;
    cell += '"';
  }
}

}  // namespace trainer::formats
