#include "commands/weights_choice.hpp"

#include "base/log.hpp"
#include "run/resolved_config.hpp"
#include "state/checkpoint_folder.hpp"
#include "state/state_dict.hpp"

namespace trainer::commands {
namespace {

void mention_best(const state::Checkpoint& checkpoint, const UpdateSettings& update) {
  const state::TrainerState& state = checkpoint.state;
  const auto directory = state::run_directory_of(checkpoint.file.path());
  if (!directory || !state.best || state.best->row.step == state.step) return;
  // Early stopping ends a run well past its best, which is then the one that people mean.
  const bool stopped_early = state.scores_since_best >= update.patience.value_or(INT64_MAX);
  log::write(stopped_early ? log::Level::warning : log::Level::info,
             fmt::format("these are the weights of step {}; the best differ: {} was {:#.4g} at step {}, in "
                         "{}, which --best takes",
                         state.step, state.best->monitor, state.best->value, state.best->row.step,
                         state::CheckpointFolder(*directory).best().string()));
}

}  // namespace

state::Checkpoint open_checkpoint(const UseRequest& request) {
  const Path& path = request.checkpoint;
  if (!request.best || !exists(path)) return state::find_checkpoint(path);
  const std::optional<Path> run = is_directory(path / state::CheckpointFolder::name)
                                      ? path
                                      : state::run_directory_of(is_directory(path) ? path / "." : path);
  if (run && exists(state::CheckpointFolder(*run).best()))
    return state::Checkpoint::open(state::CheckpointFolder(*run).best());
  // This says what is wrong with a directory that is no run's.
  state::find_checkpoint(path);
  if (!run) refuse("--best needs a run directory, and {} lies in none", path.string());
  refuse("{} has no best checkpoint; a run keeps one once it has scored data.val, or its checkpoint.monitor",
         run->string());
}

bool choose_weights(const UseRequest& request, const state::Checkpoint& checkpoint) {
  const UpdateSettings update = run::stored_config(checkpoint, 1).settings.train;
  mention_best(checkpoint, update);
  if (request.no_ema || !state::has_average(checkpoint.file)) return false;
  log::info("using the EMA weights; --no-ema uses the trained ones");
  if (update.ema_decay) optim::warn_of_young_average(*update.ema_decay, checkpoint.state.step);
  return true;
}

}  // namespace trainer::commands
