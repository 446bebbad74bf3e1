#pragma once

#include "sweep/directory.hpp"
#include "sweep/slots.hpp"
#include "sweep/study.hpp"

namespace trainer::sweep {

/// Keeps the slots busy until no trial is left, and records every change. False if a signal or the clock
/// stopped it.
bool run_trials(const Study& study, const Directory& directory, const std::vector<Slot>& slots, int ranks,
                State& state);

}  // namespace trainer::sweep
