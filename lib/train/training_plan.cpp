#include "train/training_plan.hpp"

#include <algorithm>

#include "base/contains.hpp"
#include "base/log.hpp"
#include "optim/moving_average.hpp"

namespace trainer::train {
namespace {

data::Batching cut_epochs(const engine::Job& job, int ranks) {
  const UpdateSettings& update = job.settings().train;
  data::Batching batching{job.datasets.at("train").size(), update.batch_size, update.micro_batches,
                          job.settings().data.drop_last()};
  if (job.train_step->model_info().needs_two_samples())
    batching.norm_group = update.batch_size * (update.sync_batch_norm ? ranks : 1);
  if (batching.ends_in_lone_sample(batching.global_batch()) ||
      (batching.samples == 1 && batching.norm_group > 0)) {
    update.place.refuse(
        "a batch norm would see one value per channel, which it cannot normalise; it needs a batch_size of 2 "
        "or more");
  }
  if (batching.updates_per_epoch() == 0) {
    update.place.refuse(
        fmt::format("data.drop_last leaves nothing: an update takes {} samples, but there are {}",
                    batching.global_batch(), batching.samples));
  }
  return batching;
}

void warn_of_idle_ranks(const data::Batching& batching, int ranks) {
  const int64_t micro_batches = ceil_div(batching.update_size(0), batching.batch_size);
  const int64_t busy = micro_batches % ranks;
  if (busy == 0) return;
  log::warning(
      "{} of {} ranks will be idle{}: an update has {}; a smaller train.batch_size would share them out",
      ranks - busy, ranks, micro_batches > ranks ? " for part of each update" : "",
      count_of(micro_batches, "micro-batch"));
}

std::optional<optim::Monitor> choose_best(const engine::Job& job) {
  optim::Monitor monitor = job.settings().checkpoint.monitor;
  if (monitor.metric.empty()) {
    if (!job.evaluators.contains("val")) return std::nullopt;
    monitor.metric = job.evaluators.at("val").default_metric();
  }
  check_monitor(monitor, job);
  return monitor;
}

}  // namespace

void check_monitor(const optim::Monitor& monitor, const engine::Job& job) {
  Strings names{"train.loss"};
  const auto val = job.evaluators.find("val");
  if (val != job.evaluators.end()) {
    for (const std::string& metric : val->second.metric_names()) names.push_back(dotted("val", metric));
  } else if (monitor.split == "val") {
    monitor.place.refuse(
        fmt::format("watches {}, but there is no data.val; add one, or watch train.loss", monitor.name()));
  }
  if (!contains(names, monitor.name())) {
    monitor.place.refuse(
        fmt::format("this run has no metric {}; {}", monitor.name(), suggest(monitor.name(), names)));
  }
}

TrainingPlan::TrainingPlan(const engine::Job& job, const state::TrainerState& state, int rank_count)
    : ranks(rank_count),
      batching(cut_epochs(job, ranks)),
      start(batching.settle(state.position)),
      has_val(job.evaluators.contains("val")),
      has_test(job.evaluators.contains("test")),
      patience(job.settings().train.patience),
      best(choose_best(job)),
      loss_scale(job.settings().train.loss_scale) {
  if (!loss_scale && job.train_step->model_info().precisions.contains(graph::Precision::fp16))
    loss_scale.emplace();
  const UpdateSettings& update = job.settings().train;
  if (const auto& plateau = job.settings().schedule.plateau()) check_monitor(plateau->monitor(), job);
  const int64_t done_in_epoch = batching.updates_per_epoch() - batching.updates_from(start.sample);
  total_steps = update.steps ? *update.steps
                             : state.step - done_in_epoch +
                                   (*update.epochs - start.epoch) * batching.updates_per_epoch();
  warmup_epochs = ceil_div(job.settings().schedule.warmup_updates(batching.updates_per_epoch()),
                           batching.updates_per_epoch());
  if (total_steps < state.step) {
    update.place.refuse(fmt::format("the run would end at step {}, but the checkpoint is at step {}",
                                    total_steps, state.step));
  }
  if (state.step > 0 && state.train_samples != batching.samples) {
    log::warning("data.train had {} when the checkpoint was written, and has {} now",
                 count_of(state.train_samples, "sample"), batching.samples);
  }
  if (update.patience && !best)
    update.place.refuse("early_stopping watches checkpoint.monitor; add data.val, or set that to train.loss");
  if (update.reproducible && !job.settings().device.threads && job.model.backend.rounding_follows_threads())
    log::warning(
        "train.reproducible needs a number in threads: with auto, the threads and so the rounding follow the "
        "ranks");
  if (update.ema_decay) optim::warn_of_young_average(*update.ema_decay, total_steps);
  if (!update.chooses_batch_size || update.micro_batches < ranks) warn_of_idle_ranks(batching, ranks);
}

state::TrainerState TrainingPlan::adopt(state::TrainerState state) const {
  state.position = start;
  state.train_samples = batching.samples;
  if (!has_val) state.val.reset();
  if (state.best && (!best || best->name() != state.best->monitor)) {
    state.best.reset();
    state.scores_since_best = 0;
  }
  return state;
}

bool TrainingPlan::is_complete(const state::TrainerState& state) const {
  return state.step >= total_steps || state.scores_since_best >= patience.value_or(INT64_MAX);
}

bool TrainingPlan::is_pause_point(const state::TrainerState& state) const {
  if (!pause_epoch || state.position.epoch < *pause_epoch || is_complete(state)) return false;
  return has_val ? state.is_validated() : state.position.sample == 0;
}

Strings TrainingPlan::describe() const {
  Strings lines{
      fmt::format("batch: {} x {} = {} per update, on {} (gradient accumulation {})",
                  count_of(batching.batch_size, "sample"), count_of(batching.micro_batches, "micro-batch"),
                  batching.global_batch(), count_of(ranks, "rank"), ceil_div(batching.micro_batches, ranks)),
      fmt::format("length: {} per epoch, {} in all", count_of(batching.updates_per_epoch(), "update"),
                  total_steps)};
  if (!batching.drop_last && batching.ends_in_lone_sample(batching.samples % batching.global_batch())) {
    lines.emplace_back(
        "note: each epoch's last sample is left out, because batch norm cannot normalise it alone");
  }
  return lines;
}

}  // namespace trainer::train
