#pragma once

#include "engine/memory_limits.hpp"

namespace trainer::engine {

/// The data, the model and their programs, checked and ready to run. The tensors are still zeros.
class Job : public Steps {
 public:
  struct Training {
    int ranks = 1;              ///< In a dry run, this need not be the size of the world.
    bool is_elsewhere = false;  ///< It is only planned here, so it may need more memory than this host has.
  };

  /// Collective. Refuses a job that does not fit in memory.
  Job(const Settings& settings, const Strings& splits, std::optional<Training> training,
      data::DatasetMetadata stored_metadata, comm::Communicator& world, runtime::Backend& backend);

  data::DatasetMetadata metadata;
  Datasets datasets;
  MemoryPlan memory;
  /// Otherwise training waits while a checkpoint is streamed. Only the first rank knows.
  bool saves_in_background = false;
};

}  // namespace trainer::engine
