#pragma once

#include "commands/commands.hpp"
#include "state/checkpoint.hpp"

/// A run leaves several sets of weights: the last and the best, trained and averaged. These say which are in
/// use where that could surprise.
namespace trainer::commands {

/// The checkpoint that the request names, or under --best the best of its run.
state::Checkpoint open_checkpoint(const UseRequest& request);

/// Whether to use the checkpoint's moving average. Says so, and also if a run's best checkpoint is another.
bool choose_weights(const UseRequest& request, const state::Checkpoint& checkpoint);

}  // namespace trainer::commands
