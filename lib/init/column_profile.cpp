#include "init/column_profile.hpp"

#include <algorithm>
#include <limits>

namespace trainer::init {

void ColumnProfile::add(std::string_view cell, int64_t line) {
  constexpr size_t compared_rows = 20'000;
  constexpr size_t longest_value = 200;
  if (formats::is_missing(cell)) {
    ++gaps;
    return;
  }
  if (const auto value = formats::parse_either_number(cell);
      value && std::abs(*value) <= std::numeric_limits<float>::max()) {
    counts_rows &= numbers++ == 0 || *value == last_ + 1;
    is_whole &= *value == std::floor(*value);
    last_ = *value;
    const double distance = *value - mean_;
    mean_ += distance / static_cast<double>(numbers);
    squared_distances_ += distance * (*value - mean_);
  } else if (texts++ == 0) {
    first_text = cell.substr(0, longest_value);
  }
  words += 1 + std::ranges::count(cell, ' ');
  longest = std::max(longest, std::ssize(cell));
  if (has_few_values()) ++counts[std::string(cell.substr(0, longest_value))];
  // A column of fractions is no id, and a wide table has many of them.
  has_repeats_ |= texts == 0 && !is_whole;
  if (!has_repeats_ && hashes_.size() < compared_rows)
    has_repeats_ = !hashes_.insert(stable_hash(cell)).second;
  using enum formats::DateOrder;
  has_other_than_dates_ =
      has_other_than_dates_ ||
      (!parse_date(cell, day_first) && !parse_date(cell, month_first) && !parse_date(cell, year_first));
  if (!has_other_than_dates_) date_order.observe(cell, line);
}

// Some scripts put no spaces between words.
bool ColumnProfile::is_prose() const {
  constexpr int64_t least_words = 4;
  constexpr int64_t least_bytes = 80;
  const bool is_varied = !has_few_values() || 4 * std::ssize(counts) > filled();
  return texts > numbers && !is_date() && is_varied &&
         (words >= least_words * filled() || longest >= least_bytes);
}

}  // namespace trainer::init
