#pragma once

#include <vector>

namespace trainer::data {

/// A column's statistics, as scikit-learn's SimpleImputer and then its StandardScaler would find them.
class ColumnStatistics {
 public:
  struct Result {
    double mean = 0;
    double deviation = 1;
    double fill = 0;
  };

  /// Otherwise gaps count as the mean.
  explicit ColumnStatistics(bool fills_with_median) : fills_with_median_(fills_with_median) {}

  /// NaN is a gap.
  void add(double value) {
    if (value != value) {
      ++gaps_;
      return;
    }
    // Sums of distances from the first value keep the small differences between large values.
    if (count_++ == 0) origin_ = value;
    distances_ += value - origin_;
    squares_ += (value - origin_) * (value - origin_);
    if (fills_with_median_) values_.push_back(value);
  }

  Result finish() &&;

 private:
  bool fills_with_median_;
  double count_ = 0;
  double gaps_ = 0;
  double origin_ = 0;
  double distances_ = 0;
  double squares_ = 0;
  std::vector<double> values_;
};

}  // namespace trainer::data
