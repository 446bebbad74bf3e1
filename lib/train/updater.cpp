#include "train/updater.hpp"

#include <cmath>

namespace trainer::train {

Health Updater::update(state::TrainerState& state) {
  const Stopwatch stopwatch;
  runtime::Profile* const profile = job_.model.backend.profile();
  if (profile != nullptr) profile->begin_update();
  data::LocalBatch batch = batches_.take();
  const data::Position start = batch.start;
  const int64_t samples = batch.samples;
  const double factor = lr_factor(state);
  const double loss_scale = plan_.loss_scale ? plan_.loss_scale->value(state.loss_scale) : 1;
  job_.train_step->start(std::move(batch), state.step, factor, loss_scale);
  // The next batch is fetched while the device works on this one.
  if (state.step + 1 < plan_.total_steps) batches_.fetch();
  const engine::StepResult result = job_.train_step->finish();
  if (profile != nullptr) profile->end_update();

  ++state.step;
  state.position = plan_.batching.after(start);
  if (std::isfinite(result.loss)) {
    state.epoch_loss_sum += result.loss * result.divisor;
    state.epoch_loss_weight += result.divisor;
    state.recent_loss_sum += result.loss * result.divisor;
    state.recent_loss_weight += result.divisor;
  }
  state::Row& row = state.train.emplace(row_of(result, factor, loss_scale));
  row.step = state.step;
  row.epoch = start.epoch + 1;
  row.samples = samples;
  row.metrics.emplace(row.metrics.begin() + 1, "mean_loss", state.recent_loss_sum / state.recent_loss_weight);
  // The extra row at a run's last step does not count, so that a run that is then made longer logs the same
  // means.
  if (logger_.is_due(row)) state.recent_loss_sum = state.recent_loss_weight = 0;
  logger_.record_update(row, result.tokens, stopwatch.seconds());

  const bool can_go_on = plan_.loss_scale ? plan_.loss_scale->observe(
                                                result.finite, std::isfinite(result.loss), state.loss_scale)
                                          : result.finite;
  return can_go_on ? Health::ok : Health::diverged;
}

double Updater::lr_factor(const state::TrainerState& state) const {
  const optim::Schedule& schedule = job_.settings().schedule;
  return schedule.factor({state.step, plan_.total_steps, plan_.batching.updates_per_epoch()}) *
         (schedule.plateau() ? state.plateau.factor : 1);
}

state::Row Updater::row_of(const engine::StepResult& result, double factor, double loss_scale) const {
  const optim::Settings& optimizer = job_.settings().optimizer;
  state::Row row{.split = "train", .metrics = {{"loss", result.loss}}, .skipped = !result.applied};
  row.metrics.insert(row.metrics.end(), result.other_metrics.begin(), result.other_metrics.end());
  row.metrics.emplace_back("grad_norm", result.gradient_norm);
  row.metrics.emplace_back("lr", optimizer.lr() * factor);
  if (plan_.loss_scale) row.metrics.emplace_back("loss_scale", loss_scale);
  for (const optim::Group& group : optimizer.groups()) {
    if (group.overrides.lr) row.group_lr.emplace_back(group.name, *group.overrides.lr * factor);
  }
  return row;
}

}  // namespace trainer::train
