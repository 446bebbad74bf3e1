#include "commands/trained_model.hpp"

#include "commands/weights_choice.hpp"
#include "engine/datasets.hpp"

namespace trainer::commands {

std::optional<state::Checkpoint> TrainedModel::open(const UseRequest& request, comm::Communicator& world) {
  std::optional<state::Checkpoint> checkpoint;
  world.on_first([&] { checkpoint = open_checkpoint(request); });
  return checkpoint;
}

TrainedModel::TrainedModel(const UseRequest& request, comm::Communicator& world)
    : TrainedModel(request, open(request, world), world) {}

TrainedModel::TrainedModel(const UseRequest& request, std::optional<state::Checkpoint> checkpoint,
                           comm::Communicator& world)
    : checkpoint_(std::move(checkpoint)) {
  world.on_first([&] {
    configured_ = run::configure_from(*checkpoint_, request.overrides, world.size());
    uses_average_ = choose_weights(request, *checkpoint_);
  });
  uses_average_ = world.broadcast(uses_average_);
  settings_ = run::broadcast_settings(configured_ ? &*configured_ : nullptr, world);
  metadata_ = engine::broadcast_metadata(checkpoint_ ? &checkpoint_->run_metadata.dataset : nullptr, world);
}

void TrainedModel::load_into(engine::DeviceModel& model, const data::TensorSpecs& inputs) const {
  const state::StateDict state_dict = model.state_dict();
  state_dict.on_first([&] {
    try {
      state_dict.load(checkpoint_->file, uses_average_);
    } catch (const InputError& error) {
      if (metadata_.inputs.empty() || metadata_.inputs == inputs) throw;
      refuse("the model was trained on samples of {}, and cannot take {}: {}", describe(metadata_.inputs),
             describe(inputs), error.what());
    }
    state_dict.load_bases(checkpoint_->run_metadata.bases);
  });
}

void require_split(const data::Splits& splits, const std::string& name) {
  if (!splits.has(name))
    refuse("the run has no data.{}; --split can be {}", name, join(splits.names(), " or "));
}

}  // namespace trainer::commands
