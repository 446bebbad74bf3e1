#pragma once

#include "base/text.hpp"

/// How this process was started, read from its environment before MPI is up.
namespace trainer::comm {

bool started_by_mpirun();
/// Whether a launcher that Open MPI may be able to talk to is present.
bool may_join_job();
/// Refuses to be one of several copies that each think they are alone.
void refuse_foreign_launcher();

/// Replaces this process with mpirun, running `ranks` copies of it.
[[noreturn]] void start_ranks(int ranks, const Strings& arguments);
/// Whether `start_ranks` made this job.
bool started_by_us();
/// Replaces this process with a fresh copy of itself.
[[noreturn]] void restart(const Strings& arguments);

}  // namespace trainer::comm
