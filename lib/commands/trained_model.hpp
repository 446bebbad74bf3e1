#pragma once

#include "commands/commands.hpp"
#include "engine/device_model.hpp"
#include "run/resolved_config.hpp"

namespace trainer::commands {

/// A checkpoint that is to be used, not trained on. Only the first rank reads it.
class TrainedModel {
 public:
  /// Collective.
  TrainedModel(const UseRequest& request, comm::Communicator& world);
  /// Collective. `checkpoint` is that of the request, opened on the first rank.
  TrainedModel(const UseRequest& request, std::optional<state::Checkpoint> checkpoint,
               comm::Communicator& world);

  /// Collective. Only the first rank gets the checkpoint.
  static std::optional<state::Checkpoint> open(const UseRequest& request, comm::Communicator& world);

  /// These two are on the first rank only.
  const state::Checkpoint& checkpoint() const { return *checkpoint_; }
  const run::ResolvedConfig& configured() const { return *configured_; }

  const Settings& settings() const { return *settings_; }
  const data::DatasetMetadata& metadata() const { return metadata_; }
  bool uses_average() const { return uses_average_; }

  /// Collective: loads the checkpoint's tensors into a model whose programs are ready for these inputs.
  void load_into(engine::DeviceModel& model, const data::TensorSpecs& inputs) const;

 private:
  bool uses_average_ = false;
  std::optional<state::Checkpoint> checkpoint_;
  std::optional<run::ResolvedConfig> configured_;
  std::optional<Settings> settings_;
  data::DatasetMetadata metadata_;
};

/// Refuses a --split that the config lacks.
void require_split(const data::Splits& splits, const std::string& name);

}  // namespace trainer::commands
