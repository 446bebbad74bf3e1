#pragma once

#include "comm/communicator.hpp"

namespace trainer::app {

/// Collective: prints the libraries, the devices, and where each rank would run.
void doctor(comm::Communicator& world);

}  // namespace trainer::app
