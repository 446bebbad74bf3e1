#pragma once

#include <memory>

#include "comm/communicator.hpp"
#include "runtime/device_settings.hpp"
#include "sweep/slots.hpp"

namespace trainer::app {

/// None if no trial may use one. Asks in a child process, since one that has started the driver may not fork.
sweep::Accelerators gpus_for(std::span<const runtime::DeviceSettings> trials);

/// Takes this rank's GPU, or says why it cannot.
std::optional<std::string> gpu_obstacle(const comm::Communicator& world);

/// Collective: the backend that the settings and the machines call for. It is of one kind on all ranks.
std::unique_ptr<runtime::Backend> choose_backend(const runtime::DeviceSettings& settings,
                                                 comm::Communicator& world);

}  // namespace trainer::app
