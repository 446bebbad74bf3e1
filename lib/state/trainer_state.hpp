#pragma once

#include "data/batching.hpp"
#include "optim/loss_scale.hpp"
#include "optim/schedule.hpp"
#include "state/row.hpp"

namespace trainer::state {

/// All that a run needs, beside its tensors and config, to go on as if it had not stopped. It holds no
/// timing, so that equal runs write equal checkpoints.
struct TrainerState {
  int64_t step = 0;
  data::Position position;
  int64_t train_samples = 0;
  double epoch_loss_sum = 0;
  double epoch_loss_weight = 0;
  optim::Plateau::State plateau;
  optim::LossScale::State loss_scale;
  std::optional<Best> best;
  int64_t scores_since_best =
      0;  ///< How often the monitored metric has failed to improve, for early stopping.
  /// The run stopped during this step's validation. The next launch validates, and then ends the epoch if it
  /// is over.
  bool validation_pending = false;
  std::optional<Row> train;
  std::optional<Row> val;
  /// Of the updates since the last row of the training log.
  double recent_loss_sum = 0;
  double recent_loss_weight = 0;

  /// The epoch of the last update, from 1.
  int64_t epoch() const { return train ? train->epoch : 0; }
  /// The same if the last update was the last of its epoch, and otherwise 0.
  int64_t epoch_just_ended() const { return position.sample == 0 ? position.epoch : 0; }
  bool is_validated() const { return val && val->step == step; }
};

std::string to_json(const TrainerState& state);
/// Nothing if the text is not what `to_json` writes.
std::optional<TrainerState> parse_trainer_state(std::string_view json);

}  // namespace trainer::state
