#pragma once

#include <optional>
#include <vector>

#include "data/batching.hpp"
#include "data/dataset.hpp"

namespace trainer::data {

/// An epoch's ordering of `size` samples; file order without a seed.
Indices epoch_order(int64_t size, std::optional<uint64_t> seed, int64_t epoch);

/// One rank's part of an update.
struct Share {
  Position start;
  int64_t samples = 0;         ///< On all ranks.
  int64_t micro_batches = 0;   ///< On all ranks.
  std::vector<Batch> batches;  ///< Micro-batches rank, rank + ranks, ...
};

/// Loads one rank's share of each update in turn, from any position.
class ShareLoader {
 public:
  ShareLoader(const Dataset& dataset, const Batching& batching, std::optional<uint64_t> shuffle_seed,
              Position start, int rank, int ranks, int threads = 1)
      : dataset_(&dataset),
        batching_(batching),
        shuffle_seed_(shuffle_seed),
        position_(start),
        rank_(rank),
        ranks_(ranks),
        threads_(threads) {}

  Share operator()();

 private:
  const Dataset* dataset_;
  Batching batching_;
  std::optional<uint64_t> shuffle_seed_;
  Position position_;
  int rank_;
  int ranks_;
  int threads_;
  Indices order_;
};

}  // namespace trainer::data
