#pragma once

#include "engine/datasets.hpp"
#include "engine/evaluator.hpp"
#include "engine/generator.hpp"
#include "engine/memory_plan.hpp"
#include "engine/train_step.hpp"

namespace trainer::engine {

/// The data, the model and their programs, checked and ready to run. The tensors are still zeros.
class Job {
 public:
  /// Collective. With `ranks` the job trains on that many, which in a dry run may be more than `world` has.
  /// Every split that is not trained on gets an evaluator.
  Job(const Settings& settings, const Strings& splits, std::optional<int> ranks,
      data::DatasetMetadata stored_metadata, comm::Communicator& world, runtime::Backend& backend);

  const Settings& settings() const { return model.settings; }

  std::optional<int> training_ranks;
  data::DatasetMetadata metadata;
  Datasets datasets;
  DeviceModel model;
  std::optional<TrainStep> train_step;
  std::map<std::string, Evaluator> evaluators;
  /// For `log.samples`.
  std::vector<Prompt> prompts;
  std::optional<Generator> generator;
  MemoryPlan memory;
};

}  // namespace trainer::engine
