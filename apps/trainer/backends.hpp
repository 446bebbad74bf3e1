#pragma once

#include "train/commands.hpp"

namespace trainer::app {

/// Collective: the backend that the settings and this machine call for.
std::unique_ptr<runtime::Backend> choose_backend(const train::DeviceSettings& settings,
                                                 comm::Communicator& world);

}  // namespace trainer::app
