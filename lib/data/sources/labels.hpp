#pragma once

#include "data/sources/sources.hpp"

namespace trainer::data {

/// A label for each sample, as it is written.
struct Labels {
  int64_t count = 0;
  std::function<std::string_view(int64_t)> text;
  std::function<std::string(int64_t)> locate;
  formats::Decimal decimal = formats::Decimal::point;
  bool are_names = false;  ///< Even if they are all numbers, as folders can be.
};

/// Numbers stay as they are. Names become their place among the legend's classes, which are train's, sorted.
std::vector<float> encode_labels(const Labels& labels, const Opening& opening);

}  // namespace trainer::data
