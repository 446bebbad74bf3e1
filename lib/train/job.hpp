#pragma once

#include "train/datasets.hpp"
#include "train/evaluator.hpp"
#include "train/memory_plan.hpp"
#include "train/stepper.hpp"

namespace trainer::train {

/// The data, the model and their programs, checked and ready to run. The tensors are still zeros.
class Job {
 public:
  /// Collective. Every one of `splits` gets an evaluator, except train when `trains`.
  Job(const Settings& settings, const Strings& splits, bool trains, data::Legend stored_legend,
      comm::Communicator& world, runtime::Backend& backend);

  const Settings& settings() const { return network.settings; }

  data::Legend legend;
  Datasets datasets;
  Network network;
  std::optional<Stepper> stepper;
  std::map<std::string, Evaluator> evaluators;
  MemoryPlan memory;
};

}  // namespace trainer::train
