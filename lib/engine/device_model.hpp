#pragma once

#include <optional>

#include "compiler/compile.hpp"
#include "engine/program_cache.hpp"
#include "optim/moving_average.hpp"
#include "runtime/backend.hpp"
#include "settings/settings.hpp"
#include "state/state_dict.hpp"

namespace trainer::engine {

/// The model's tensors and the devices that they live on: what training and evaluation share.
struct DeviceModel {
  /// Only a model that trains is sharded. In a dry run `training_ranks` need not be the size of the world.
  DeviceModel(const Settings& run_settings, runtime::Backend& device, comm::Communicator& ranks,
              std::optional<int> training_ranks = std::nullopt);

  /// With the optimizer's state too, if one is given.
  state::StateDict state_dict(const optim::Optimizer* optimizer = nullptr) const {
    return {{backend, sharding, world}, tensors, average ? &*average : nullptr, optimizer};
  }

  compiler::Options compiler_options() const;
  /// Whether evaluation gathers the weights that it reads, so that all ranks must run its programs together.
  bool gathers_for_inference() const {
    return sharding.shard() == graph::Shard::parameters || (sharding.is_on() && average);
  }

  const Settings& settings;
  runtime::Backend& backend;
  comm::Communicator& world;
  graph::Storage storage;
  graph::Sharding sharding;
  nn::Tensors tensors{storage};
  std::optional<optim::MovingAverage> average;  ///< While training with one; evaluation then reads it.
  graph::BufferId exchange = storage.add_buffer("batches");  ///< The numbers that go in and out at each step.
  ProgramCache programs{backend, storage};
};

}  // namespace trainer::engine
