#include "train/stepper.hpp"

#include <algorithm>

namespace trainer::train {

Stepper::Stepper(Network& network, const data::Dataset& dataset, comm::Communicator& world)
    : network_(network),
      settings_(network.settings.train),
      world_(world),
      feed_(network, dataset, settings_.batch_size,
            settings_.mixing.is_on() && settings_.mixing.targets_are_classes),
      survey_(network, feed_),
      phases_(survey_.phases()),
      graphs_(network, feed_, survey_),
      micro_steps_(network.backend, [this](const MicroStep& step) { return graphs_.plan_micro_step(step); }),
      updates_(network.backend, [this](int64_t phase) { return graphs_.plan_update(phase); }) {}

// An idle rank still runs one round, on an empty batch, to join the reduction; and where each round has
// collectives, every round that any rank runs.
int64_t Stepper::rounds(int64_t micro_batches) const {
  const bool in_step = settings_.sync_batch_norm || settings_.reproducible;
  return std::max<int64_t>(1, ceil_div(micro_batches - (in_step ? 0 : world_.rank()), world_.size()));
}

// Reproducible sums take the micro-batches in order: each round is summed by rank, with the total so far on
// the first.
MicroStep Stepper::micro_step(int64_t batch_size, int64_t phase, int64_t round, int64_t rounds) const {
  if (settings_.reproducible) return {batch_size, phase, round > 0 && world_.is_first(), world_.size() > 1};
  return {batch_size, phase, round > 0, round == rounds - 1 && world_.size() > 1};
}

std::vector<MicroStep> Stepper::full_micro_steps(int64_t batch_size) const {
  const int64_t count = rounds(settings_.micro_batches);
  std::set<MicroStep> steps;
  for (const int64_t phase : phases_) {
    for (const int64_t round : {int64_t{0}, count - 1})
      steps.insert(micro_step(batch_size, phase, round, count));
  }
  return {steps.begin(), steps.end()};
}

size_t Stepper::arena_bytes(int64_t batch_size) const {
  size_t bytes = 0;
  for (const MicroStep& step : full_micro_steps(batch_size))
    bytes = std::max(bytes, graphs_.plan_micro_step(step).arena_bytes);
  return bytes;
}

void Stepper::prepare() {
  for (const MicroStep& step : full_micro_steps(feed_.largest_batch())) micro_steps_[step];
  for (const int64_t phase : phases_) updates_[phase];
}

// Each micro-batch has a slot of its own, so the number of ranks has no say in the rounding.
std::vector<double> Stepper::sum_divisors(const data::Share& share) {
  const std::vector<model::Loss>& losses = network_.settings.losses;
  std::vector<double> slots(share.micro_batches * losses.size());
  for (size_t round = 0; round < share.batches.size(); ++round) {
    for (size_t i = 0; i < losses.size(); ++i)
      slots[(round * world_.size() + world_.rank()) * losses.size() + i] =
          losses[i].divisor(share.batches[round].targets);
  }
  world_.sum(std::span(slots));
  std::vector<double> divisors(losses.size());
  for (size_t slot = 0; slot < slots.size(); ++slot) divisors[slot % losses.size()] += slots[slot];
  return divisors;
}

void Stepper::preload(const data::Share& share) {
  if (!share.batches.empty()) feed_.write(share.batches[0]);
}

void Stepper::start(data::Share share, int64_t step, double lr_factor, double loss_scale) {
  const std::vector<model::Loss>& losses = network_.settings.losses;
  const Controls& controls = graphs_.controls();
  const std::vector<double> divisors = sum_divisors(share);
  divisor_ = divisors[0];
  for (size_t i = 0; i < losses.size(); ++i)
    set(controls.loss_factors[i], divisors[i] > 0 ? losses[i].weight() / divisors[i] : 0);
  const double seed = loss_scale * (settings_.sum_gradients ? static_cast<double>(share.micro_batches) : 1);
  set(controls.gradient_seed, seed);

  for (int64_t round = 0; round < rounds(share.micro_batches); ++round) run_round(share, round, step, seed);

  set(controls.norm_batches,
      static_cast<double>(settings_.sync_batch_norm ? rounds(share.micro_batches) : share.micro_batches));
  set(controls.has_targets, *std::max_element(divisors.begin(), divisors.end()) > 0 ? 1 : 0);
  set(controls.unscale, 1 / loss_scale);
  network_.backend.set(controls.lr_factor, lr_factor);
  updates_[phase_of(share.start.epoch)].run();

  for (data::Batch& batch : share.batches) feed_.dataset().recycle(std::move(batch));
}

Outcome Stepper::finish() {
  const auto verdict = network_.backend.get<graph::Verdict>(graphs_.controls().verdict);
  return {network_.backend.get<float>(graphs_.loss()), divisor_, verdict.gradient_norm, verdict.finite != 0,
          verdict.accepted != 0};
}

void Stepper::run_round(const data::Share& share, int64_t round, int64_t step, double seed) {
  const Controls& controls = graphs_.controls();
  const data::Batch idle;
  const data::Batch& batch = round < std::ssize(share.batches) ? share.batches[round] : idle;
  const int64_t index = round * world_.size() + world_.rank();
  const int64_t count = rounds(share.micro_batches);
  if (round > 0) feed_.write(batch);
  network_.backend.set(controls.dropout_position, std::array{step, index * settings_.batch_size});

  // Pooled statistics are the same on every rank, so only the first passes them on.
  const bool pooled = settings_.sync_batch_norm;
  set(controls.later_norm_batches, static_cast<double>(std::max<int64_t>(
                                       0, pooled ? count - 1 - round : share.micro_batches - 1 - index)));
  set(controls.norm_share, !pooled || world_.is_first() ? 1 : 0);

  // The gradient here is the micro-batch's own times its weight in the update, so the limit is scaled alike.
  if (settings_.clip_local_value) {
    const double weight = divisor_ > 0 ? network_.settings.losses[0].divisor(batch.targets) / divisor_ : 0;
    set(controls.local_limit, *settings_.clip_local_value * weight * seed);
  }
  micro_steps_[micro_step(batch.size, phase_of(share.start.epoch), round, count)].run();
}

void Stepper::set(const graph::Variable& control, double value) {
  network_.backend.set(control, static_cast<float>(value));
}

}  // namespace trainer::train
