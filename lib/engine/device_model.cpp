#include "engine/device_model.hpp"

namespace trainer::engine {
namespace {

/// One rank has nobody to share with. If it asks for NCCL it shards all the same, so that one GPU can try
/// that.
graph::Shard shard_on(int ranks, const runtime::DeviceSettings& device) {
  return ranks > 1 || device.gpu.transport == runtime::Transport::nccl ? device.shard : graph::Shard::none;
}

}  // namespace

DeviceModel::DeviceModel(const Settings& run_settings, runtime::Backend& device, comm::Communicator& ranks,
                         std::optional<int> training_ranks)
    : settings(run_settings),
      backend(device),
      world(ranks),
      sharding(storage, training_ranks ? shard_on(*training_ranks, settings.device) : graph::Shard::none,
               training_ranks == world.size() ? world.rank() : 0, training_ranks.value_or(1)) {}

compiler::Options DeviceModel::compiler_options() const {
  return {.optimize = settings.train.optimize,
          .evaluate = backend.host_evaluator(),
          .sharding = sharding.is_on() ? &sharding : nullptr};
}

}  // namespace trainer::engine
