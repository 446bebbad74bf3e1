#pragma once

#include <map>
#include <unordered_set>

#include "base/text.hpp"
#include "formats/csv_dates.hpp"
#include "formats/csv_numbers.hpp"

namespace trainer::init {

/// What the cells of one column hold.
class ColumnProfile {
 public:
  /// More values than this are too many for categories or classes.
  static constexpr size_t max_counted = 1000;

  explicit ColumnProfile(std::string column) : name(std::move(column)) {}

  void add(std::string_view cell, int64_t line);

  int64_t filled() const { return numbers + texts; }
  bool is_numeric() const { return texts == 0; }
  bool is_date() const { return texts > 0 && !has_other_than_dates_; }
  bool has_few_values() const { return counts.size() <= max_counted; }
  /// Judged by the first rows.
  bool is_distinct() const { return gaps == 0 && !has_repeats_; }
  double variance() const { return squared_distances_ / static_cast<double>(numbers); }
  /// Whether it holds sentences, as opposed to names.
  bool is_prose() const;

  std::string name;
  int64_t gaps = 0;
  int64_t numbers = 0;
  int64_t texts = 0;
  int64_t words = 0;
  int64_t longest = 0;      ///< In bytes.
  bool is_whole = true;     ///< It has no fractions.
  bool counts_rows = true;  ///< Each number is one more than the last.
  std::string first_text;
  std::map<std::string, int64_t> counts;  ///< Of each value, until there are too many.
  formats::DateOrderFinder date_order;

 private:
  bool has_other_than_dates_ = false;
  bool has_repeats_ = false;
  double last_ = 0;
  double mean_ = 0;
  double squared_distances_ = 0;
  std::unordered_set<uint64_t> hashes_;
};

}  // namespace trainer::init
