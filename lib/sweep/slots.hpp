#pragma once

#include "base/host.hpp"

namespace trainer::sweep {

/// The share of this host on which trials run, one after another.
struct Slot {
  host::Cpus cpus;
  std::optional<std::string> gpus;  ///< CUDA_VISIBLE_DEVICES.
  int threads = 1;                  ///< For each rank.
};

/// Disjoint shares of the cores and of the `gpus` that are visible. Warns where there are too few for that.
std::vector<Slot> divide_host(int jobs, int ranks, int gpus);

}  // namespace trainer::sweep
