#pragma once

#include "engine/memory_plan.hpp"

namespace trainer::engine {

/// What a rank may use: `train.max_memory`, and what its host and its device have.
class MemoryLimits {
 public:
  /// Collective. For a run on other hosts, `max_memory` takes the place of this host's limits.
  MemoryLimits(std::optional<double> max_memory, const runtime::Backend& backend, comm::Communicator& world,
               bool is_elsewhere);

  /// Says which limit the plan is over, if there is one.
  std::optional<std::string> obstacle(const MemoryPlan& plan) const;
  /// Whether the first rank's host can hold this much more, and keep some memory to spare.
  bool has_room_for(size_t bytes, const MemoryPlan& plan) const;
  /// Whether a plan would fit if the host did not hold the samples of an update.
  bool holds_all_but_update(const MemoryPlan& plan) const;

 private:
  struct Limit {
    Budget MemoryPlan::*budget;
    double bytes;
    std::string in_words;
    int ranks = 1;              ///< That share it.
    double usable_share = 0.9;  ///< For what is not needed. Other processes take some of a host's memory.

    double need(const MemoryPlan& plan) const { return (plan.*budget).total() * ranks; }
  };

  std::vector<Limit> limits_;
};

}  // namespace trainer::engine
