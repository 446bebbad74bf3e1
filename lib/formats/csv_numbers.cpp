#include "formats/csv_numbers.hpp"

#include <algorithm>
#include <array>

#include "base/contains.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace trainer::formats {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Replaces the Unicode minus sign, and the Unicode spaces and apostrophe that group digits, with ASCII.
std::string to_ascii(std::string_view cell) {
  constexpr std::array<std::pair<std::string_view, char>, 5> marks{
      {{"\u2212", '-'}, {"\u00A0", ' '}, {"\u202F", ' '}, {"\u2009", ' '}, {"\u2019", '\''}}};
  std::string text;
  while (!cell.empty()) {
    const auto* mark = static_cast<unsigned char>(cell[0]) < 0x80
                           ? marks.end()
                           : std::find_if(marks.begin(), marks.end(),
                                          [&](const auto& entry) { return cell.starts_with(entry.first); });
    text += mark != marks.end() ? mark->second : cell[0];
    cell.remove_prefix(mark != marks.end() ? mark->first.size() : 1);
  }
  return text;
}

/// Removes the thousands separators from 1,234,567, but leaves 12,34 and 0,123 unchanged.
void ungroup(std::string& text, char other_mark) {
  const size_t start = text.starts_with('-') ? 1 : 0;
  size_t at = start;
  while (at < text.size() && is_digit(text[at])) ++at;
  if (at == start || at == text.size() || at - start > 3 || text[start] == '0') return;
  const char mark = text[at];
  if (mark != other_mark && mark != ' ' && mark != '\'') return;
  const auto digit_at = [&](size_t index) { return index < text.size() && is_digit(text[index]); };
  constexpr int max_groups = 8;
  for (int group = 0; group < max_groups && at < text.size() && text[at] == mark; ++group, at += 3) {
    if (!digit_at(at + 1) || !digit_at(at + 2) || !digit_at(at + 3) || digit_at(at + 4)) return;
    // In 1.234e5 the point is a decimal point, not a thousands separator.
    if (at + 4 < text.size() && (text[at + 4] == 'e' || text[at + 4] == 'E')) return;
    text.erase(at, 1);
  }
}

bool holds(std::string_view cell, char mark) {
  return std::find(cell.begin(), cell.end(), mark) != cell.end();
}

}  // namespace

std::optional<double> parse_number(std::string_view cell, Decimal decimal) {
  // The fast path: most numbers only need their decimal mark replaced with a point.
  std::array<char, 32> plain{};
  double value = 0;
  if (cell.size() <= plain.size()) {
    std::transform(cell.begin(), cell.end(), plain.begin(), [decimal](char c) {
      return decimal == Decimal::point ? c : c == ',' ? '.' : c == '.' ? ',' : c;
    });
    if (parse_plain_number({plain.data(), cell.size()}, value)) return value;
  }
  std::string text = to_ascii(cell);
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  const char other_mark = decimal == Decimal::point ? ',' : '.';
  ungroup(text, other_mark);
  if (text.find(other_mark) != std::string::npos) return std::nullopt;
  std::replace(text.begin(), text.end(), ',', '.');
  if (parse_plain_number(text, value)) return value;
  const std::string word = lowercase(text);
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  return std::nullopt;
}

std::optional<double> parse_either_number(std::string_view cell) {
  const auto by_point = parse_number(cell, Decimal::point);
  return by_point ? by_point : parse_number(cell, Decimal::comma);
}

bool is_missing(std::string_view cell) {
  constexpr std::array words{"", "na", "n/a", "#n/a", "nan", "null", "?"};
  return contains(words, lowercase(cell));
}

void DecimalFinder::observe(std::string_view cell, int64_t line) {
  if (!(wants(',') && holds(cell, ',')) && !(wants('.') && holds(cell, '.'))) return;
  const bool by_point = parse_number(cell, Decimal::point).has_value();
  const bool by_comma = parse_number(cell, Decimal::comma).has_value();
  Example& example = by_point && by_comma ? either_ : by_point ? point_ : comma_;
  if ((by_point || by_comma) && !example) example = {line, std::string(cell)};
}

Decimal DecimalFinder::decide(const std::string& file, char separator) const {
  if (point_ && comma_) {
    refuse("{}, line {}: {} has a decimal comma, but {} on line {} has a point", file, comma_.line,
           comma_.cell, point_.cell, point_.line);
  }
  // In a comma-separated file, a point is taken as a decimal point.
  const bool is_usual = separator == ',' && !holds(either_.cell, ',');
  if (either_ && !point_ && !comma_ && !is_usual) {
    refuse(
        "{}, line {}: {} may have decimals or thousands, and no other number tells; set decimal to point or "
        "comma, or for init and predict pass --decimal",
        file, either_.line, either_.cell);
  }
  return comma_ ? Decimal::comma : Decimal::point;
}

}  // namespace trainer::formats
