#include "data/sources/column_statistics.hpp"

#include <algorithm>
#include <cmath>

namespace trainer::data {
namespace {

double median_of(std::vector<double> values) {
  const auto upper = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), upper, values.end());
  return values.size() % 2 == 1 ? *upper : (*upper + *std::max_element(values.begin(), upper)) / 2;
}

}  // namespace

ColumnStatistics::Result ColumnStatistics::finish() && {
  if (count_ == 0) return {};
  const double fill = fills_with_median_ ? median_of(std::move(values_)) : origin_ + distances_ / count_;
  const double distance = fill - origin_;
  const double offset = (distances_ + gaps_ * distance) / (count_ + gaps_);
  const double deviation =
      std::sqrt((squares_ + gaps_ * distance * distance) / (count_ + gaps_) - offset * offset);
  return {origin_ + offset, std::isnormal(static_cast<float>(deviation)) ? deviation : 1, fill};
}

}  // namespace trainer::data
