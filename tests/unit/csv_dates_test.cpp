#include "formats/csv_dates.hpp"

#include <fmt/chrono.h>

#include <random>

#include "support/checks.hpp"

namespace trainer::test {
namespace {

using formats::DateOrder;

std::optional<DateOrder> order_of(const Strings& cells, std::optional<DateOrder> known = std::nullopt) {
  formats::DateOrderFinder finder;
  for (size_t i = 0; i < cells.size(); ++i) finder.observe(cells[i], static_cast<int64_t>(i) + 2);
  return finder.decide("t.csv", "day", known, "date_order");
}

}  // namespace

TEST_CASE("any date is read back from each of its spellings") {
  const std::map<DateOrder, Strings> spellings{
      {DateOrder::day_first,
       {"%F", "%Y/%m/%d", "%Y%m%d", "%FT%TZ", "%F %T+02:00", "%d/%m/%Y", "%e.%m.%y", "%d-%b-%y",
        "%a, %d %b %Y %T GMT"}},
      {DateOrder::month_first,
       {"%F", "%m/%d/%Y", "%m/%d/%y %I:%M %p", "%B %e, %Y", "%d %B %Y", "%A %b. %d %Y"}}};
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const auto time = std::uniform_int_distribution<std::time_t>(0, std::time_t{99} * 365 * 86'400)(random);
    const std::chrono::year_month_day date(
        floor<std::chrono::days>(std::chrono::system_clock::from_time_t(time)));
    for (const auto& [order, patterns] : spellings) {
      for (const std::string& pattern : patterns) {
        const std::string text = fmt::format(fmt::runtime("{:" + pattern + "}"), fmt::gmtime(time));
        CHECK_MESSAGE((parse_date(text, order) == date), text);
      }
    }
  }
}

TEST_CASE("numbers, words and impossible days are not dates") {
  for (const char* text : {"", "12", "2020", "2020.01", "1.5", "1,234,567", "31/02/2020", "2021-02-29",
                           "2020-13-01", "May", "mayor 3 2020", "12:30", "99999999999/1/1"})
    CHECK_MESSAGE(!parse_date(text, DateOrder::day_first), text);
}

TEST_CASE("any short text is a valid date or none") {
  std::mt19937 random(2);
  const Strings parts{"0", "1", "12", "31", "2020", "-", "/", ".", ",", " ", ":", "T", "may", "st", "\xC3"};
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string text;
    for (size_t count = random() % 8; count > 0; --count) text += parts[random() % parts.size()];
    const auto date = parse_date(text, DateOrder::month_first);
    CHECK((!date || date->ok()));
  }
}

TEST_CASE("one date tells a column's order of day and month") {
  CHECK((order_of({"03/04/2020", "13/04/2020"}) == DateOrder::day_first));
  CHECK((order_of({"03/04/2020", "04/13/2020"}, DateOrder::day_first) == DateOrder::month_first));
  CHECK((order_of({"03/04/2020"}, DateOrder::month_first) == DateOrder::month_first));
  CHECK(!order_of({"2020-04-03", "04/04/2020"}));
  CHECK((order_of({"20-01-31"}, DateOrder::year_first) == DateOrder::year_first));
  CHECK((order_of({"20-01-31", "20-01-99"}) == DateOrder::day_first));
  check_refuses([] { order_of({"20-01-31", "21-03-15"}); }, {"may start with its year", "year_first"});
  check_refuses([] { order_of({"03/04/2020"}); }, {"03/04/2020 on line 2 is ambiguous", "date_order"});
  check_refuses(
      [] {
        order_of({"13/04/2020", "04/13/2020"});
      },
      {"line 2 has the day first", "line 3 has the month first"});
}

}  // namespace trainer::test
