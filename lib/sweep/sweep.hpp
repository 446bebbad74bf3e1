#pragma once

#include "sweep/request.hpp"
#include "sweep/slots.hpp"
#include "train/commands.hpp"

namespace trainer::sweep {

/// Starts every trial as a process of its own, so this one must have no part in an MPI job.
ExitStatus run(const Request& request, const train::MakeBackend& make_backend,
               const std::function<Accelerators()>& find_accelerators);

}  // namespace trainer::sweep
