#include "engine/train_step.hpp"

#include <algorithm>

#include "metrics/token_sums.hpp"

namespace trainer::engine {

TrainStep::TrainStep(DeviceModel& model, const data::Dataset& dataset)
    : model_(model),
      settings_(model.settings.train),
      world_(model.world),
      feeder_(model, dataset, settings_.batch_size, BatchFeeder::Purpose::training),
      model_info_(model, feeder_),
      phases_(model_info_.phases()),
      graphs_(model, feeder_, model_info_) {
  for (size_t i = 0; i < model.settings.losses.size(); ++i)
    losses_share_target_ &= feeder_.target_of(i) && feeder_.target_of(i) == feeder_.target_of(0);
}

// A round is one micro-batch on each rank. A rank without any still runs one round, on an empty batch, to
// join the reduction. If every round has collectives, every rank runs all of them.
int64_t TrainStep::rounds(int64_t micro_batches) const {
  const graph::Sharding& sharding = model_.sharding;
  const bool in_step = settings_.sync_batch_norm || settings_.reproducible || sharding.is_on();
  return std::max<int64_t>(1, ceil_div(micro_batches - (in_step ? 0 : sharding.rank()), sharding.ranks()));
}

// A reproducible run adds the micro-batches in their order: the first rank holds the total so far, and each
// round is summed onto it in the order of the ranks. Sharded gradients have their total where they are owned.
MicroStep TrainStep::micro_step(data::BatchSpec spec, int64_t phase, int64_t round, int64_t rounds) const {
  const graph::Sharding& sharding = model_.sharding;
  const bool accumulates = round > 0 && (!settings_.reproducible || sharding.rank() == 0);
  const bool reduces = sharding.ranks() > 1 && (settings_.reproducible || round == rounds - 1);
  return {std::move(spec), phase, accumulates, reduces, sharding.is_on() ? round > 0 : accumulates};
}

std::vector<MicroStep> TrainStep::full_micro_steps() const {
  const int64_t count = rounds(settings_.micro_batches);
  std::set<MicroStep> steps;
  for (const int64_t phase : phases_) {
    for (const int64_t round : {int64_t{0}, count - 1})
      steps.insert(micro_step(feeder_.spec(feeder_.largest_batch()), phase, round, count));
  }
  return {steps.begin(), steps.end()};
}

std::vector<runtime::Plan> TrainStep::plans() const {
  std::vector<runtime::Plan> all;
  for (const MicroStep& step : full_micro_steps()) all.push_back(graphs_.plan_micro_step(step));
  for (const int64_t phase : phases_) all.push_back(graphs_.plan_update(phase));
  return all;
}

void TrainStep::prepare() {
  for (const MicroStep& step : full_micro_steps()) lowered(step);
  for (const int64_t phase : phases_) lowered(OptimizerStep{phase});
}

double TrainStep::sent_bytes() {
  const int64_t phase = *phases_.rbegin();
  const int64_t count = rounds(settings_.micro_batches);
  const auto in_round = [&](int64_t round) {
    return lowered(micro_step(feeder_.spec(feeder_.largest_batch()), phase, round, count)).exchanged_bytes;
  };
  const size_t bytes =
      (count - 1) * in_round(0) + in_round(count - 1) + lowered(OptimizerStep{phase}).exchanged_bytes;
  return static_cast<double>(bytes) * (1 - 1.0 / model_.sharding.ranks());
}

const ProgramCache::Entry& TrainStep::lowered(const MicroStep& step) {
  return model_.programs.get(step, [&] { return ProgramCache::Planned{graphs_.plan_micro_step(step)}; });
}

const ProgramCache::Entry& TrainStep::lowered(OptimizerStep step) {
  return model_.programs.get(step, [&] { return ProgramCache::Planned{graphs_.plan_update(step.phase)}; });
}

double TrainStep::divisor(size_t loss, const data::Batch& batch) const {
  return feeder_.divisor(loss, batch, model_info_.loss_outputs[loss]);
}

// Each micro-batch has a slot of its own, so that the rounding does not depend on the number of ranks.
std::vector<double> TrainStep::sum_divisors(const data::LocalBatch& local_batch) {
  const std::vector<nn::Loss>& losses = model_.settings.losses;
  std::vector<double> slots(local_batch.micro_batches * losses.size());
  for (size_t round = 0; round < local_batch.batches.size(); ++round) {
    for (size_t i = 0; i < losses.size(); ++i)
      slots[(round * world_.size() + world_.rank()) * losses.size() + i] =
          divisor(i, local_batch.batches[round]);
  }
  world_.sum(std::span(slots));
  std::vector<double> divisors(losses.size());
  for (size_t slot = 0; slot < slots.size(); ++slot) divisors[slot % losses.size()] += slots[slot];
  return divisors;
}

void TrainStep::count_tokens(const data::LocalBatch& local_batch) {
  if (feeder_.dataset().text() == nullptr) return;
  std::array<int64_t, 2> counts{};
  for (const data::Batch& batch : local_batch.batches) {
    counts[0] += batch.tokens;
    if (graphs_.token_statistics()) counts[1] += static_cast<int64_t>(feeder_.count_targets(0, batch));
  }
  world_.sum(std::span<int64_t>(counts));
  tokens_ = counts[0];
  target_tokens_ = counts[1];
}

void TrainStep::preload(const data::LocalBatch& local_batch) {
  if (!local_batch.batches.empty()) feeder_.write(local_batch.batches[0]);
}

void TrainStep::start(data::LocalBatch local_batch, int64_t step, double lr_factor, double loss_scale) {
  const std::vector<nn::Loss>& losses = model_.settings.losses;
  const StepInputs& controls = graphs_.controls();
  divisors_ = sum_divisors(local_batch);
  count_tokens(local_batch);
  update_weight_ = losses_share_target_ ? divisors_[0] : static_cast<double>(local_batch.samples);
  for (size_t i = 0; i < losses.size(); ++i)
    set(controls.loss_factors[i], divisors_[i] > 0 ? losses[i].weight() / divisors_[i] : 0);
  const double seed =
      loss_scale * (settings_.sum_gradients ? static_cast<double>(local_batch.micro_batches) : 1);
  set(controls.gradient_seed, seed);

  for (int64_t round = 0; round < rounds(local_batch.micro_batches); ++round)
    run_round(local_batch, round, step, seed);

  set(controls.norm_batches, static_cast<double>(settings_.sync_batch_norm ? rounds(local_batch.micro_batches)
                                                                           : local_batch.micro_batches));
  set(controls.has_targets, *std::max_element(divisors_.begin(), divisors_.end()) > 0 ? 1 : 0);
  set(controls.unscale, 1 / loss_scale);
  model_.backend.set(controls.lr_factor, lr_factor);
  if (settings_.ema_decay) set(controls.average_intake, 1 - settings_.ema_decay->at(step));
  lowered(OptimizerStep{phase_of(local_batch.start.epoch)}).program->run();

  for (data::Batch& batch : local_batch.batches) feeder_.dataset().recycle(std::move(batch));
}

StepResult TrainStep::finish() {
  const auto status = model_.backend.get<graph::GradientStatus>(graphs_.controls().status);
  StepResult result{model_.backend.get<float>(graphs_.loss()), update_weight_, status.gradient_norm,
                    status.finite != 0, status.accepted != 0};
  for (const auto& [i, sum] : graphs_.named_loss_sums()) {
    result.other_metrics.emplace_back(dotted(model_.settings.losses[i].name(), "loss"),
                                      divisors_[i] > 0 ? model_.backend.get<float>(sum) / divisors_[i] : 0);
  }
  if (const auto& statistics = graphs_.token_statistics()) {
    const auto [likelihood, right] = model_.backend.get<std::array<float, 2>>(*statistics);
    metrics::TokenSums sums;
    sums.update({.token_sums = {likelihood, right, static_cast<double>(target_tokens_)}});
    result.other_metrics.insert(result.other_metrics.end(),
                                {{"perplexity", sums.perplexity()}, {"accuracy", sums.accuracy()}});
  }
  result.tokens = tokens_;
  return result;
}

void TrainStep::run_round(const data::LocalBatch& local_batch, int64_t round, int64_t step, double seed) {
  const StepInputs& controls = graphs_.controls();
  const data::Batch idle;
  const data::Batch& batch = round < std::ssize(local_batch.batches) ? local_batch.batches[round] : idle;
  const int64_t index = round * world_.size() + world_.rank();
  const int64_t count = rounds(local_batch.micro_batches);
  if (round > 0) feeder_.write(batch);
  model_.backend.set(controls.dropout_position, std::array{step, index * settings_.batch_size});

  // Under sync_batch_norm the statistics are the same on every rank, so only the first rank's are counted.
  const bool pooled = settings_.sync_batch_norm;
  set(controls.later_norm_batches,
      static_cast<double>(
          std::max<int64_t>(0, pooled ? count - 1 - round : local_batch.micro_batches - 1 - index)));
  set(controls.norm_weight, !pooled || world_.is_first() ? 1 : 0);

  // The gradient here is the micro-batch's own times its weight in the update, so the limit is scaled alike.
  if (settings_.clip_local_value) {
    const double own = losses_share_target_ ? divisor(0, batch) : static_cast<double>(batch.size());
    const double weight = update_weight_ > 0 ? own / update_weight_ : 0;
    set(controls.local_limit, *settings_.clip_local_value * weight * seed);
  }
  lowered(micro_step(batch.size() > 0 ? batch.spec : feeder_.spec(0), phase_of(local_batch.start.epoch),
                     round, count))
      .program->run();
}

void TrainStep::set(const graph::Variable& control, double value) {
  model_.backend.set(control, static_cast<float>(value));
}

}  // namespace trainer::engine
