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
  graph::BufferId batches = storage.add_buffer("batches", true);
  graph::BufferId exchange =
      storage.add_buffer("batches");  ///< The rest of what goes in and out at each step.
};

/// The model and its losses on one batch.
struct Forward {
  model::Trace trace;
  graph::Values outputs;  ///< What each loss judges.
  graph::Values loss_sums;
};

/// Brings one data set's batches to the model.
class Feed {
 public:
  Feed(Network& network, const data::Dataset& dataset, int64_t batch_size);

  const data::Dataset& dataset() const { return dataset_; }
  int64_t largest_batch() const { return inputs_.type.shape[0]; }

  Forward forward(graph::Graph& graph, int64_t batch_size, model::Mode mode) const;
  void write(const data::Batch& batch);

  /// What the losses ask of the targets, given the outputs that they judge.
  data::TargetRule target_rule(const graph::Values& outputs) const;

 private:
  Network& network_;
  const data::Dataset& dataset_;
  graph::Variable inputs_;
  graph::Variable targets_;
  std::vector<int32_t> classes_;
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
