#include "train/job.hpp"

namespace trainer::train {

Job::Job(const Settings& settings, const Strings& splits, bool trains, comm::Communicator& world,
         runtime::Backend& backend)
    : network(settings, backend) {
  world.together([&] {
    datasets = settings.data.open(splits, settings.seed, settings.losses[0].ignore_index());
    for (const std::string& split : splits) {
      if (trains && split == "train") {
        stepper.emplace(network, datasets.at(split), world);
      } else {
        evaluators.try_emplace(split, network, split, datasets.at(split), world);
      }
    }
    plan_memory(world);
  });
  // Checked before lowering too, which could take long over sizes that can never fit.
  memory.check(world);
  world.together([&] {
    for (const std::string& split : splits) {
      const bool evaluated = evaluators.contains(split);
      datasets.at(split).check(evaluated ? evaluators.at(split).target_rule() : stepper->survey().target_rule,
                               world.rank(), world.size());
    }
    backend.allocate(network.storage);
    if (stepper) stepper->prepare();
    for (auto& [split, evaluator] : evaluators) evaluator.prepare();
    memory.add("workspace", backend.workspace_bytes());
  });
  memory.check(world);
}

void Job::plan_memory(const comm::Communicator& world) {
  memory.add(network.storage);
  size_t arena = stepper ? stepper->arena_bytes() : 0;
  for (const auto& [split, evaluator] : evaluators) arena = std::max(arena, evaluator.arena_bytes());
  memory.add("activations", arena);
  if (!stepper) return;

  // The update in hand, and the one being prefetched.
  const UpdateSettings& update = settings().train;
  const data::Dataset& train = datasets.at("train");
  const int64_t share =
      std::min(train.size(), ceil_div(update.micro_batches, world.size()) * update.batch_size);
  memory.add("batches", 2 * share * train.sample_bytes());
  if (!world.is_first()) return;
  for (const model::Tensor& tensor : network.tensors.all())
    memory.add("checkpoint copy", tensor.variable.type.bytes());
  for (const auto& entry : stepper->optimizer().trained())
    memory.add("checkpoint copy", entry.slots.size() * entry.gradient.type.bytes());
}

}  // namespace trainer::train
