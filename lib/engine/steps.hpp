#pragma once

#include "engine/datasets.hpp"
#include "engine/evaluator.hpp"
#include "engine/generator.hpp"
#include "engine/train_step.hpp"

namespace trainer::engine {

/// A model with all that runs on it. Tracing takes none of the device's memory and calls no collective, so
/// other settings can be tried out on a second one.
class Steps {
 public:
  /// With `ranks` it trains on that many.
  Steps(Settings settings, std::optional<int> ranks, runtime::Backend& backend, comm::Communicator& world)
      : settings_(std::move(settings)), trains_(ranks.has_value()), model(settings_, backend, world, ranks) {}

  const Settings& settings() const { return settings_; }
  /// Every split that is not trained on gets an evaluator.
  void trace(const Datasets& datasets);
  /// The plans of the programs for full batches.
  std::vector<runtime::Plan> plans();
  /// Lowers those programs.
  void prepare();

 protected:
  Settings settings_;
  bool trains_;

 public:
  DeviceModel model;
  std::optional<TrainStep> train_step;
  std::map<std::string, Evaluator> evaluators;
  /// For `log.samples`.
  std::vector<Prompt> prompts;
  std::optional<Generator> generator;

 private:
  void read_prompts(const data::Dataset& train);
};

}  // namespace trainer::engine
