#pragma once

#include "data/dataset.hpp"

namespace trainer::data {

/// A split that is taken out of data.train: a fraction of it, or one of its folds. The run's seed has no say,
/// so runs that differ in seed are scored on the same samples.
class Holdout {
 public:
  /// These are by the source's rows, and may be empty.
  struct Structure {
    std::vector<float> classes;    ///< Each keeps its proportion.
    std::vector<uint32_t> groups;  ///< Each stays whole.
  };

  explicit Holdout(const config::Section& keys);

  bool is_fold() const { return folds_ > 0; }
  const std::optional<std::string>& group_column() const { return group_; }

  /// Moves its rows out of `rows`. A fraction is one of `total`. `name` is the split's.
  Indices take_from(Indices& rows, size_t total, const Structure& structure, const std::string& name) const;

 private:
  Indices take_samples(Indices order, size_t count, const std::vector<float>& classes) const;
  Indices take_groups(const Indices& order, size_t count, const Structure& structure) const;

  config::Place place_;
  double fraction_ = 0;
  size_t folds_ = 0;
  size_t fold_ = 0;
  uint64_t seed_ = 0;
  std::optional<std::string> group_;
};

/// For each row of a CSV file, a number that it shares with the rows that have the same value in `column`.
std::vector<uint32_t> read_groups(const Path& table, const std::string& column, DataVersion version);

}  // namespace trainer::data
