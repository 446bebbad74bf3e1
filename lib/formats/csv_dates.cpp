#include "formats/csv_dates.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace trainer::formats {
namespace {

constexpr std::array<std::string_view, 12> month_names{"january",   "february", "march",    "april",
                                                       "may",       "june",     "july",     "august",
                                                       "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> weekday_names{"monday", "tuesday",  "wednesday", "thursday",
                                                        "friday", "saturday", "sunday"};

/// From 1, for a name or its first three letters or more. 0 for another word.
int position_among(const auto& names, std::string_view word) {
  const auto found = std::ranges::find_if(
      names, [&](std::string_view name) { return word.size() >= 3 && name.starts_with(word); });
  return found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

struct DateField {
  int value = 0;
  size_t digits = 0;
};

/// The numbers of a date in their order, and its month if that is named.
struct DateFields {
  std::vector<DateField> numbers;
  int month = 0;

  /// False for a word that is no part of a date.
  bool add_word(std::string_view word) {
    if (const int named = position_among(month_names, word); named > 0)
      return std::exchange(month, named) == 0;
    const bool is_ordinal = word == "st" || word == "nd" || word == "rd" || word == "th";
    return (is_ordinal && !numbers.empty()) || word == "of" || position_among(weekday_names, word) > 0;
  }
};

bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }

/// The time starts with the digits before the first colon.
std::string_view without_time(std::string_view text) {
  size_t end = text.find(':');
  if (end == std::string_view::npos) return text;
  while (end > 0 && is_decimal_digit(text[end - 1])) --end;
  return text.substr(0, end > 0 && text[end - 1] == 't' ? end - 1 : end);
}

std::optional<DateFields> split_date(std::string_view cell) {
  constexpr size_t longest = 64;
  if (cell.size() > longest) return std::nullopt;
  const std::string lower = lowercase(cell);
  DateFields fields;
  for (std::string_view rest = without_time(lower); !rest.empty();) {
    size_t length = 1;
    if (is_decimal_digit(rest[0])) {
      length = std::find_if_not(rest.begin(), rest.end(), is_decimal_digit) - rest.begin();
      std::from_chars(rest.data(), rest.data() + length,
                      fields.numbers.emplace_back(DateField{0, length}).value);
    } else if (std::string_view(" -/.,").find(rest[0]) == std::string_view::npos) {
      length = std::min(rest.size(), rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
      if (!fields.add_word(rest.substr(0, length))) return std::nullopt;
    }
    rest.remove_prefix(length);
  }
  return fields;
}

std::optional<std::chrono::year_month_day> make_date(DateField year, DateField month, DateField day) {
  if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || day.digits > 2) return std::nullopt;
  if (year.digits == 2) year.value += year.value < 69 ? 2000 : 1900;
  const std::chrono::year_month_day date = std::chrono::year(year.value) / month.value / day.value;
  return date.ok() ? std::optional(date) : std::nullopt;
}

}  // namespace

std::optional<std::chrono::year_month_day> parse_date(std::string_view cell, DateOrder order) {
  const std::optional<DateFields> fields = split_date(cell);
  if (!fields || fields->numbers.empty()) return std::nullopt;
  const std::vector<DateField>& n = fields->numbers;
  const bool starts_with_year = n[0].digits == 4;
  const DateField first_day{1};
  if (const DateField month{fields->month}; month.value > 0) {
    if (n.size() == 1 && starts_with_year) return make_date(n[0], month, first_day);
    if (n.size() != 2) return std::nullopt;
    return starts_with_year ? make_date(n[0], month, n[1]) : make_date(n[1], month, n[0]);
  }
  if (n.size() == 1 && n[0].digits == 8)
    return make_date({n[0].value / 10000, 4}, {n[0].value / 100 % 100}, {n[0].value % 100});
  // With a point, 2020.01 is a number.
  if (n.size() == 2 && starts_with_year && cell.find_first_of(".,") == std::string_view::npos)
    return make_date(n[0], n[1], first_day);
  if (n.size() != 3) return std::nullopt;
  if (starts_with_year || order == DateOrder::year_first) return make_date(n[0], n[1], n[2]);
  return order == DateOrder::day_first ? make_date(n[2], n[1], n[0]) : make_date(n[2], n[0], n[1]);
}

void DateOrderFinder::observe(std::string_view cell, int64_t line) {
  const auto by_day = parse_date(cell, DateOrder::day_first);
  const auto by_month = parse_date(cell, DateOrder::month_first);
  if (cell.size() >= 8 && cell[2] == '-') {
    const auto by_year = parse_date(cell, DateOrder::year_first);
    has_year_last_ |= !by_year && (by_day || by_month);
    if (by_year && by_year != by_day && year_first_.empty())
      year_first_ = fmt::format("{} on line {}", cell, line);
  }
  if (by_day == by_month) return;
  std::string& example = by_day && by_month ? either_ : by_day ? day_first_ : month_first_;
  if (example.empty()) example = fmt::format("{} on line {}", cell, line);
}

std::optional<DateOrder> DateOrderFinder::decide(const std::string& file, const std::string& column,
                                                 std::optional<DateOrder> known, std::string_view key) const {
  if (known == DateOrder::year_first) return known;
  if (!known && !year_first_.empty() && !has_year_last_)
    refuse("{}, column {}: {} is ambiguous, since it may start with its year; set {} to one of {}", file,
           column, year_first_, key, join(date_order_names));
  if (!day_first_.empty() && !month_first_.empty())
    refuse("{}, column {}: {} has the day first, but {} has the month first", file, column, day_first_,
           month_first_);
  if (!day_first_.empty()) return DateOrder::day_first;
  if (!month_first_.empty()) return DateOrder::month_first;
  if (known || either_.empty()) return known;
  refuse(
      "{}, column {}: {} is ambiguous, since no date tells whether the day or the month comes first; set {} "
      "to day_first or month_first",
      file, column, either_, key);
}

}  // namespace trainer::formats
