#pragma once

#include <map>
#include <memory>

#include "compiler/compile.hpp"
#include "optim/moving_average.hpp"
#include "runtime/backend.hpp"
#include "train/settings.hpp"

namespace trainer::train {

/// The model's tensors and the device that they live on: what training and evaluation share.
struct Network {
  Network(const Settings& run_settings, runtime::Backend& device) : settings(run_settings), backend(device) {}

  const Settings& settings;
  runtime::Backend& backend;
  graph::Storage storage;
  model::Tensors tensors{storage};
  std::optional<optim::MovingAverage> average;  ///< While training with one; evaluation then reads it.
  graph::BufferId exchange = storage.add_buffer("batches");  ///< The numbers that go in and out at each step.
};

/// Programs by what sets them apart, each lowered when it is first needed.
template <class Key>
class Programs {
 public:
  Programs(runtime::Backend& backend, std::function<runtime::Plan(const Key&)> plan)
      : backend_(backend), plan_(std::move(plan)) {}

  runtime::Program& operator[](const Key& key) {
    std::unique_ptr<runtime::Program>& program = programs_[key];
    if (!program) program = backend_.lower(plan_(key));
    return *program;
  }

 private:
  runtime::Backend& backend_;
  std::function<runtime::Plan(const Key&)> plan_;
  std::map<Key, std::unique_ptr<runtime::Program>> programs_;
};

}  // namespace trainer::train
