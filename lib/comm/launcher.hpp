#pragma once

#include <optional>

#include "base/text.hpp"

/// How this process was started, read from its environment before MPI is up.
namespace trainer::comm {

bool started_by_mpirun();
/// The mpirun, or its daemon, that started us; a wrapper script may stand between. Open MPI 5's remote
/// daemon is left out, because it does not show which binding was asked for.
std::optional<int> find_launcher();

/// After an abort mpirun waits for every host's daemon, and so for many minutes on one that is cut off. This
/// leaves a process behind that ends it, if it is still there in a few seconds.
void end_launcher_if_stuck();

/// Whether a launcher that Open MPI may be able to talk to is present.
bool may_join_job();
/// Refuses to be one of several copies that each think they are alone.
void refuse_foreign_launcher();

/// Runs `ranks` copies of this program under mpirun, and gives their exit status. `can_stop` says that they
/// take signals as a request to save.
int start_ranks(int ranks, const Strings& arguments, bool can_stop);
/// Whether `start_ranks` made this job.
bool started_by_us();
/// Replaces this process with a fresh copy of itself.
[[noreturn]] void restart(const Strings& arguments);

}  // namespace trainer::comm
