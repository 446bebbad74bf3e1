#pragma once

#include <atomic>
#include <future>

#include "train/health.hpp"
#include "train/run_logger.hpp"

namespace trainer::train {

/// Decides when to save, and writes checkpoints. Every rank calls it. Only the first has a
/// directory, and does the writing.
class Checkpointer {
 public:
  Checkpointer(const engine::Job& job, RunLogger& logger, comm::Communicator& world,
               run::RunDirectory* directory, state::RunMetadata run_metadata)
      : job_(job),
        logger_(logger),
        world_(world),
        directory_(directory),
        run_metadata_(std::move(run_metadata)) {}

  /// Collective. Where the job saves in the background, training only waits for a copy of the tensors. If
  /// they are not all finite, nothing is written.
  Health save(const state::TrainerState& state) { return start_saving(state, Target::step_file); }
  /// The same, if the config's cadence or `request_save` asks for it, or if this step is the best so far.
  Health save_if_due(const state::TrainerState& state);
  void request_save() { is_due_ = true; }
  /// Collective: waits for the checkpoint that is being written, and throws if that failed.
  void wait();

  // Only the first rank knows these two.
  /// Whether `checkpoint.every_minutes` have passed.
  bool is_overdue() const;
  bool has_failed() const { return has_failed_; }

 private:
  enum class Target { step_file, best_only };

  Health start_saving(const state::TrainerState& state, Target target);
  void write_later(formats::NamedTensors tensors, const state::TrainerState& state, Target target);
  void write(const formats::TensorSource& tensors, const state::TrainerState& state, Target target);

  const engine::Job& job_;
  RunLogger& logger_;
  comm::Communicator& world_;
  run::RunDirectory* directory_;
  state::RunMetadata run_metadata_;
  Stopwatch since_save_;
  bool is_due_ = false;
  std::atomic<bool> has_failed_ = false;
  std::future<void>
      writing_;  ///< Last, so that the write ends before the members that it uses are destroyed.
};

}  // namespace trainer::train
