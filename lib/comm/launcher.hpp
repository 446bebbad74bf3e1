#pragma once

#include <optional>

/// How this process was started, read from its environment before MPI is up.
namespace trainer::comm {

/// The mpirun, or its daemon, that started us; a wrapper script may stand between. Open MPI 5's remote
/// daemon is left out, because it does not show which binding was asked for.
std::optional<int> find_launcher();

/// Whether a launcher that Open MPI may be able to talk to is present.
bool may_join_job();
/// Refuses to be one of several copies that each think they are alone.
void refuse_foreign_launcher();

/// Whether `start_ranks` made this job.
bool started_by_us();

}  // namespace trainer::comm
