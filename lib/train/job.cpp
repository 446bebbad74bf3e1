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
        if (const auto decay = settings.train.ema_decay)
          network.average.emplace(*decay, network.tensors.float_buffers(), network.storage);
      } else {
        evaluators.try_emplace(split, network, split, datasets.at(split), world);
      }
    }
  });
  // Checked before lowering too, which could take long over sizes that can never fit.
  plan_memory(*this, world);
  world.together([&] {
    for (const std::string& split : splits) {
      const bool evaluated = evaluators.contains(split);
      datasets.at(split).check(evaluated ? evaluators.at(split).target_rule() : stepper->survey().target_rule,
                               world.rank(), world.size());
    }
    backend.allocate(network.storage);
    if (stepper) stepper->prepare();
    for (auto& [split, evaluator] : evaluators) evaluator.prepare();
  });
  memory = plan_memory(*this, world);
}

}  // namespace trainer::train
