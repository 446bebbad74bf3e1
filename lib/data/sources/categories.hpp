#pragma once

#include <set>

#include "base/names.hpp"
#include "formats/csv_numbers.hpp"

namespace trainer::data {

/// The category that a cell names. All marks for a gap give the empty one, and 1, 01 and 1.0 are the same,
/// because saving a table can turn one into another.
std::string category_of(std::string_view cell, formats::Decimal decimal);

/// The categories that a column has in the training split.
class CategoryFinder {
 public:
  static constexpr size_t max_categories = 100'000;

  explicit CategoryFinder(std::string column) : column_(std::move(column)) {}

  void add(std::string category);
  /// Sorted as by scikit-learn's OneHotEncoder: numbers by value, and the gap last.
  Strings finish() const;

 private:
  std::string column_;
  std::set<std::string> seen_;
  size_t rows_ = 0;
};

/// Warns of names that differ only in letter case. `plural` is what they are the names of.
void warn_of_case_duplicates(const Strings& names, std::string_view plural);

}  // namespace trainer::data
