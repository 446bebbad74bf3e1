#include "train/validator.hpp"

#include <cmath>

namespace trainer::train {

Validator::Outcome Validator::end_step() {
  state_.validation_pending = is_due() && validate() == Outcome::interrupted;
  if (state_.validation_pending) return Outcome::interrupted;
  if (state_.epoch_just_ended() > 0) end_epoch();
  return Outcome::done;
}

bool Validator::is_due() const {
  const auto& plateau = job_.settings().schedule.plateau();
  return state_.validation_pending ||
         job_.settings().eval.cadence.is_due(state_.step, state_.epoch_just_ended()) ||
         (state_.epoch_just_ended() > 0 && plateau && plateau->monitor().split == "val");
}

Validator::Outcome Validator::validate() {
  if (!job_.evaluators.contains("val") || state_.is_validated()) return Outcome::done;
  const std::optional<state::Row> row = evaluate("val");
  if (!row) return Outcome::interrupted;
  if (job_.generator) logger_.record_samples(state_.step);
  state_.val = row;
  logger_.show_validation(*row);
  track_best(*row);
  return Outcome::done;
}

std::optional<state::Row> Validator::evaluate(const std::string& split) {
  std::optional<metrics::Evaluation> evaluation;
  stop_.catch_bad_data([&] {
    evaluation = job_.evaluators.at(split).run(job_.metadata, [this] { return stop_.should_stop(); });
  });
  if (!evaluation) return std::nullopt;
  const run::EvaluationRecord record =
      run::record_of(*evaluation, split, state_, job_.model.average.has_value());
  logger_.record_evaluation(record, evaluation->warnings);
  return record.row;
}

void Validator::end_epoch() {
  const double mean_loss =
      std::exchange(state_.epoch_loss_sum, 0) / std::exchange(state_.epoch_loss_weight, 0);
  const state::Row epoch{"train", state_.step, state_.epoch(), plan_.batching.samples, {{"loss", mean_loss}}};
  track_best(epoch);
  if (const auto& plateau = job_.settings().schedule.plateau()) {
    const state::Row& watched = plateau->monitor().split == "val" ? *state_.val : epoch;
    plateau->observe(metrics::metric_value(watched.metrics, plateau->monitor().metric), state_.plateau);
  }
}

void Validator::track_best(const state::Row& row) {
  const std::optional<optim::Monitor>& monitor = plan_.best;
  if (!monitor || monitor->split != row.split) return;
  const double value = metrics::metric_value(row.metrics, monitor->metric);
  if (std::isfinite(value) &&
      (!state_.best || monitor->as_cost(value) < monitor->as_cost(state_.best->value))) {
    state_.best = {monitor->name(), value, row};
    state_.scores_since_best = 0;
  } else {
    ++state_.scores_since_best;
  }
}

}  // namespace trainer::train
