#pragma once

#include <algorithm>

namespace trainer {

/// C++23's std::ranges::contains.
template <class Range, class Item>
bool contains(const Range& range, const Item& item) {
  return std::find(range.begin(), range.end(), item) != range.end();
}

}  // namespace trainer
