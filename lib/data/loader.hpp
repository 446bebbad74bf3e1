#pragma once

#include <optional>
#include <vector>

#include "data/batching.hpp"
#include "data/dataset.hpp"
#include "data/mixing.hpp"

namespace trainer::data {

/// An epoch's ordering of `size` samples; file order without a seed.
Indices epoch_order(int64_t size, std::optional<uint64_t> seed, int64_t epoch);

/// The samples of each class, in the order of the classes. Empty unless every sample has one class.
std::vector<Indices> samples_by_class(const Dataset& dataset);
/// An epoch of `size` draws, with replacement: each picks a class, and then one of its samples.
Indices balanced_order(const std::vector<Indices>& classes, int64_t size, uint64_t seed, int64_t epoch);

/// One rank's part of an update.
struct LocalBatch {
  Position start;
  int64_t samples = 0;         ///< On all ranks.
  int64_t micro_batches = 0;   ///< On all ranks.
  std::vector<Batch> batches;  ///< With N ranks, rank r gets micro-batches r, r + N, r + 2N and so on.
};

/// The settings that decide the batches of an epoch.
struct Sampling {
  Batching batching;
  uint64_t seed = 0;
  bool shuffles = true;
  Mixing mixing;
  bool balances_classes = false;
};

/// Loads one rank's part of each update in turn, from any position.
class DataLoader {
 public:
  DataLoader(const Dataset& dataset, const Sampling& sampling, Position start, const Part& rank)
      : dataset_(&dataset),
        sampling_(sampling),
        position_(start),
        rank_(rank),
        classes_(sampling.balances_classes ? samples_by_class(dataset) : std::vector<Indices>()) {}

  LocalBatch operator()();

 private:
  const Dataset* dataset_;
  Sampling sampling_;
  Position position_;
  Part rank_;
  std::vector<Indices> classes_;
  Indices order_;
};

}  // namespace trainer::data
