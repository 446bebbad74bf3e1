#pragma once

#include <optional>

#include "compiler/compile.hpp"
#include "engine/program_cache.hpp"
#include "optim/moving_average.hpp"
#include "runtime/backend.hpp"
#include "settings/settings.hpp"
#include "state/state_dict.hpp"

namespace trainer::engine {

/// The model's tensors and the device that they live on: what training and evaluation share.
struct DeviceModel {
  DeviceModel(const Settings& run_settings, runtime::Backend& device)
      : settings(run_settings), backend(device) {}

  /// With the optimizer's state too, if one is given.
  state::StateDict state_dict(const optim::Optimizer* optimizer = nullptr) const {
    return {backend, tensors, average ? &*average : nullptr, optimizer};
  }

  compiler::Options compiler_options() const {
    return {.optimize = settings.train.optimize, .evaluate = backend.host_evaluator()};
  }

  const Settings& settings;
  runtime::Backend& backend;
  graph::Storage storage;
  nn::Tensors tensors{storage};
  std::optional<optim::MovingAverage> average;  ///< While training with one; evaluation then reads it.
  graph::BufferId exchange = storage.add_buffer("batches");  ///< The numbers that go in and out at each step.
  ProgramCache programs{backend, storage};
};

}  // namespace trainer::engine
