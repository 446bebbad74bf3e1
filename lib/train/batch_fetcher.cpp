#include "train/batch_fetcher.hpp"

namespace trainer::train {
namespace {

data::DataLoader make_loader(const engine::Job& job, const TrainingPlan& plan,
                             const comm::Communicator& world) {
  const Settings& settings = job.settings();
  const data::Dataset& train = job.datasets.at("train");
  return {train,
          {plan.batching, settings.seed, settings.data.shuffle(), settings.train.mixing,
           settings.data.balanced_sampler().has_value()},
          plan.start,
          {world.rank(), world.size(), job.model.backend.loader_threads(train.decodes_images())}};
}

}  // namespace

BatchFetcher::BatchFetcher(engine::Job& job, const TrainingPlan& plan, int64_t updates,
                           const comm::Communicator& world)
    : job_(job), prefetcher_(updates, make_loader(job, plan, world)) {
  if (updates > 0) fetch();
  // Nothing could have hidden the wait for the first batch, so it says nothing about the loader's speed.
  seconds_waited_ = 0;
}

void BatchFetcher::fetch() {
  const Stopwatch wait;
  try {
    job_.model.backend.time("data", "wait", [&] { next_ = prefetcher_.next(); });
  } catch (const InputError&) {
    failure_ = std::current_exception();
    return;
  }
  seconds_waited_ += wait.seconds();
  job_.model.backend.time("data", "copy", [&] { job_.train_step->preload(next_); });
}

}  // namespace trainer::train
