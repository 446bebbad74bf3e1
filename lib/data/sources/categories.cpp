#include "data/sources/categories.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/log.hpp"

namespace trainer::data {

std::string category_of(std::string_view cell, formats::Decimal decimal) {
  if (formats::is_missing(cell)) return "";
  // Longer codes would be rounded. Letters keep a code such as 12E4 from being taken for a number.
  constexpr size_t exact_digits = 15;
  const bool is_numeral =
      cell.size() <= exact_digits && cell.find_first_not_of("0123456789-.,") == std::string_view::npos;
  const auto number = is_numeral ? parse_number(cell, decimal) : std::nullopt;
  return number ? fmt::format("{}", *number) : composed(cell);
}

void CategoryFinder::add(std::string category) {
  ++rows_;
  seen_.insert(std::move(category));
  if (seen_.size() > max_categories)
    refuse("the column {} is over the limit of {} categories; it may belong in ignore or id", column_,
           max_categories);
}

Strings CategoryFinder::finish() const {
  Strings categories(seen_.begin(), seen_.end());
  const auto order = [](const std::string& category) {
    return std::pair(category.empty(), parse_number(category, formats::Decimal::point).value_or(INFINITY));
  };
  std::ranges::stable_sort(categories, {}, order);
  constexpr size_t telling_count = 20;
  if (categories.size() > std::max(telling_count, rows_ / 2)) {
    log::warning(
        "the column {} has {} categories in {} rows, so the model can learn little from it; it may belong in "
        "ignore, id or dates",
        column_, categories.size(), rows_);
  }
  warn_of_case_duplicates(categories, "categories of " + column_);
  return categories;
}

void warn_of_case_duplicates(const Strings& names, std::string_view plural) {
  std::map<std::string, std::string> seen;
  Strings twins;
  for (const std::string& name : names) {
    const auto [entry, is_new] = seen.emplace(folded(name), name);
    if (!is_new) twins.push_back(fmt::format("{} and {}", entry->second, name));
  }
  if (!twins.empty())
    log::warning("these differ only in letter case, but are separate {}: {}", plural, join_some(twins));
}

}  // namespace trainer::data
