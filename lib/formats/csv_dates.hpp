#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace trainer::formats {

/// How to read a date such as 03/04/2020 or 20-03-04.
enum class DateOrder { day_first, month_first, year_first };
inline const Strings date_order_names{"day_first", "month_first", "year_first"};

/// A date as people and spreadsheets write it: 2020-01-31, 20200131, 31/01/2020, 1/31/20, 31 Jan 2020,
/// January 31st, 2020 or 2020-01. A weekday before it and a time after it are skipped. Years of two digits
/// are from 1969 to 2068.
std::optional<std::chrono::year_month_day> parse_date(std::string_view cell, DateOrder order);

/// Finds the order of day and month in a column, from its dates.
class DateOrderFinder {
 public:
  void observe(std::string_view cell, int64_t line);
  /// Nothing if the order makes no difference. Refuses a column that uses both orders. `known` holds if no
  /// date tells, and without it that is refused too, naming `key`.
  std::optional<DateOrder> decide(const std::string& file, const std::string& column,
                                  std::optional<DateOrder> known, std::string_view key) const;

 private:
  /// The first date that can only be read day first, only month first, and in both ways, with its line.
  std::string day_first_;
  std::string month_first_;
  std::string either_;
  /// The first date such as 20-01-31, which may start with its year, unless another date cannot.
  std::string year_first_;
  bool has_year_last_ = false;
};

}  // namespace trainer::formats
