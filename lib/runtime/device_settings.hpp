#pragma once

#include <optional>

#include "config/reader.hpp"
#include "graph/sharding.hpp"
#include "runtime/gpu_module.hpp"

namespace trainer::runtime {

/// The keys that choose a backend and set it up.
struct DeviceSettings {
  bool allows_gpu = true;
  std::optional<config::Place> requires_gpu;  ///< The setting that rules the CPU out.
  GpuOptions gpu;
  std::optional<int> threads;
  graph::Shard shard{};
  double timeout_seconds = 0;
};

DeviceSettings parse_device(const config::Section& root, bool reproducible);

}  // namespace trainer::runtime
