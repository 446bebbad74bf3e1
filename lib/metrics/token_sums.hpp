#pragma once

#include <array>
#include <cmath>

#include "comm/communicator.hpp"
#include "metrics/predictions.hpp"

namespace trainer::metrics {

/// A language model's metrics, from sums that the device has made.
class TokenSums {
 public:
  void update(const Predictions& batch) {
    for (size_t i = 0; i < sums_.size(); ++i) sums_[i] += batch.token_sums[i];
  }
  /// Collective.
  void sum_over(comm::Communicator& world) { world.sum(std::span<double>(sums_)); }

  double perplexity() const { return std::exp(sums_[0] / sums_[2]); }
  double accuracy() const { return sums_[1] / sums_[2]; }

 private:
  std::array<double, 3> sums_{};
};

}  // namespace trainer::metrics
