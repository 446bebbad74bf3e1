#include "train/checkpointer.hpp"

#include "base/log.hpp"

namespace trainer::train {

Health Checkpointer::save_if_due(const state::TrainerState& state) {
  is_due_ |= job_.settings().checkpoint.cadence.is_due(state.step, state.epoch_just_ended());
  // A loss that is not finite may be the start of a divergence, which must not push good checkpoints out.
  if (state.loss_scale.bad_losses == 0 && std::exchange(is_due_, false)) return save(state);
  const bool is_best = state.best && state.best->row.step == state.step;
  return is_best ? start_saving(state, Target::best_only) : Health::ok;
}

bool Checkpointer::is_overdue() const {
  const double minutes = job_.settings().checkpoint.every_minutes;
  return directory_ != nullptr && minutes > 0 && since_save_.seconds() >= 60 * minutes;
}

Health Checkpointer::start_saving(const state::TrainerState& state, Target target) {
  wait();
  bool is_finite = true;
  const state::StateDict state_dict = job_.model.state_dict(&job_.train_step->optimizer());
  state_dict.on_first([&] {
    if (target == Target::step_file) logger_.flush_evaluation();
    try {
      job_.saves_in_background ? write_later(state_dict.snapshot(), state, target)
                               : write(state_dict.source(), state, target);
    } catch (const state::NotFinite&) {
      is_finite = false;
    }
    if (target == Target::step_file) since_save_ = {};
  });
  return world_.broadcast(is_finite) ? Health::ok : Health::diverged;
}

void Checkpointer::write_later(formats::NamedTensors tensors, const state::TrainerState& state,
                               Target target) {
  writing_ = std::async(std::launch::async, [this, state, target, held = std::move(tensors)]() mutable {
    // The future keeps this function until the next save, so the copy is moved out to be freed sooner.
    const formats::NamedTensors copy = std::move(held);
    try {
      write(formats::source_of(copy), state, target);
    } catch (...) {
      has_failed_ = true;
      throw;
    }
  });
}

void Checkpointer::write(const formats::TensorSource& tensors, const state::TrainerState& state,
                         Target target) {
  directory_->sync_metrics();
  if (target == Target::best_only) return directory_->save_as_best(tensors, run_metadata_, state);
  log::info("saved {}",
            directory_->save(tensors, run_metadata_, state, job_.settings().checkpoint.keep).string());
}

void Checkpointer::wait() {
  world_.on_first([&] {
    if (writing_.valid()) writing_.get();
  });
}

}  // namespace trainer::train
