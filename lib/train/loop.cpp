#include "train/loop.hpp"

#include "train/updater.hpp"
#include "train/validator.hpp"

namespace trainer::train {
namespace {

class Loop {
 public:
  Loop(engine::Job& job, const TrainingPlan& plan, state::TrainerState state, comm::Communicator& world,
       run::RunDirectory* directory, state::RunMetadata run_metadata)
      : plan_(plan),
        state_(plan.adopt(std::move(state))),
        logger_(job, plan, world, directory),
        checkpointer_(job, logger_, world, directory, std::move(run_metadata)),
        batches_(job, plan, plan.is_complete(state_) ? 0 : plan.total_steps - state_.step, world),
        updater_(job, plan, batches_, logger_),
        stop_(job.settings(), plan, batches_, checkpointer_, logger_, world),
        validator_(job, plan, state_, stop_, logger_) {
    if (state_.val) logger_.show_validation(*state_.val);
  }

  ExitStatus run() {
    stop_.check_batches();
    if (stop_.found_bad_data()) return save_and_stop();
    if (plan_.is_pause_point(state_)) return pause();

    while (state_.validation_pending || !plan_.is_complete(state_)) {
      // A launch that was stopped during a validation resumes with that, not with an update.
      if (!state_.validation_pending) {
        if (updater_.update(state_) == Health::diverged) return diverge("the loss or its gradient");
        stop_.enable_time_limit();
      }
      if (validator_.end_step() == Validator::Outcome::interrupted) return save_and_stop();
      if (plan_.is_complete(state_)) break;
      if (plan_.is_pause_point(state_)) return pause();
      if (stop_.should_stop()) return save_and_stop();
      if (checkpointer_.save_if_due(state_) == Health::diverged) return diverge("the model's state");
    }

    if (state_.step < plan_.total_steps) logger_.record_early_stop(state_);
    if (validator_.validate() == Validator::Outcome::interrupted) return save_and_stop();
    if (checkpointer_.save(state_) == Health::diverged) return diverge("the model's state");
    if (plan_.has_test) {
      test_ = validator_.evaluate("test");
      if (!test_) return end(stop_.exit_status());
    }
    return end(ExitStatus::finished);
  }

 private:
  ExitStatus save_and_stop() {
    if (checkpointer_.save(state_) == Health::diverged) return diverge("the model's state");
    return end(stop_.exit_status());
  }

  ExitStatus pause() {
    is_paused_ = true;
    return save_and_stop();
  }

  ExitStatus diverge(std::string_view what_is_not_finite) {
    checkpointer_.wait();
    logger_.record_divergence(what_is_not_finite, state_.step);
    return end(ExitStatus::diverged);
  }

  ExitStatus end(ExitStatus exit_status) {
    using enum run::Summary::Status;
    const auto status = exit_status == ExitStatus::finished   ? finished
                        : exit_status == ExitStatus::diverged ? diverged
                                                              : stopped;
    checkpointer_.wait();
    logger_.finish(
        {status, is_paused_ && status == stopped, state_.step, state_.train, state_.val, test_, state_.best});
    return exit_status;
  }

  const TrainingPlan& plan_;
  state::TrainerState state_;
  std::optional<state::Row> test_;
  bool is_paused_ = false;
  RunLogger logger_;
  Checkpointer checkpointer_;
  BatchFetcher batches_;
  Updater updater_;
  StopControl stop_;
  Validator validator_;
};

}  // namespace

ExitStatus run_loop(engine::Job& job, const TrainingPlan& plan, state::TrainerState state,
                    comm::Communicator& world, run::RunDirectory* directory,
                    state::RunMetadata run_metadata) {
  return Loop(job, plan, std::move(state), world, directory, std::move(run_metadata)).run();
}

}  // namespace trainer::train
