#pragma once

#include "engine/memory_limits.hpp"

namespace trainer::engine {

/// Finds settings that fit, by planning the run with them. It calls no collective.
class Fitting {
 public:
  /// `ranks` is as for `Steps`.
  Fitting(const DeviceModel& model, std::optional<int> ranks, const Datasets& datasets,
          const MemoryLimits& limits)
      : model_(model), ranks_(ranks), datasets_(datasets), limits_(limits) {}

  /// For `batch_size: auto`: of those that keep all ranks busy, the largest that fits, or else the smallest.
  int64_t choose_batch_size() const;
  /// For a run that does not fit: the settings with which it would.
  std::string advise() const;

 private:
  /// Nothing if the model cannot be traced with these settings.
  std::optional<MemoryPlan> plan(Settings settings, std::optional<int> ranks) const;
  bool fits(Settings settings) const { return fits(std::move(settings), ranks_); }
  bool fits(Settings settings, std::optional<int> ranks) const;
  /// The divisors of the global batch size that the model can train with, in ascending order.
  std::vector<int64_t> possible_batch_sizes() const;
  /// The settings with the largest batches that fit, if any do.
  std::optional<Settings> with_smaller_batches(const Settings& settings, std::optional<int> ranks) const;
  Strings single_savings() const;
  /// The cheapest settings that fit on so many ranks, if any do.
  std::optional<Settings> with_enough_savings(int ranks) const;
  Strings overrides_for(const Settings& changed) const;

  const DeviceModel& model_;
  std::optional<int> ranks_;
  const Datasets& datasets_;
  const MemoryLimits& limits_;
};

}  // namespace trainer::engine
