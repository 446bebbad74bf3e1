#pragma once

#include "sweep/settings.hpp"
#include "sweep/state.hpp"

/// Asynchronous successive halving. Every trial pauses at each rung, and goes on once it is among the best
/// there.
namespace trainer::sweep {

/// In epochs after the warm-up.
int64_t rung_epochs(const Pruner& pruner, size_t rung);

/// A pruned trial that has earned the next rung. Once `no_more_will_come`, the best at a rung always has, so
/// that one trial finishes however few there are.
std::optional<size_t> promotion(const Pruner& pruner, const State& state, bool no_more_will_come);

}  // namespace trainer::sweep
