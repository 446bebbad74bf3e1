#pragma once

#include "exported/functions.hpp"

namespace trainer::exported {

/// A dense matrix that maps the positions of one axis to new ones. Its users mostly map short axes, such as
/// those of position embeddings, so a product is fast enough.
class AxisMap {
 public:
  AxisMap(int64_t from, int64_t to);

  void add(int64_t source, int64_t target, double weight) { weights_[source * to_ + target] += weight; }
  Value apply(Value x, size_t axis) const;

 private:
  int64_t from_;
  int64_t to_;
  std::vector<double> weights_;
};

/// Where the windows along one axis lie.
struct Windows {
  int64_t count = 0;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;
};

/// The reverse of `unfold`. `axis` has each window's first tap, then each one's second, and so on. Every tap
/// adds to one of `size` positions.
Value overlap_add(Value x, size_t axis, const Windows& windows, int64_t size);

}  // namespace trainer::exported
