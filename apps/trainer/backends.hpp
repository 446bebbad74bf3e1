#pragma once

#include <memory>

#include "comm/communicator.hpp"
#include "runtime/backend.hpp"
#include "train/settings.hpp"

namespace trainer::app {

/// 0 if there is no usable one.
int count_gpus();

/// Takes this rank's GPU, or says why it cannot.
std::optional<std::string> gpu_obstacle(const comm::Communicator& world);

/// Collective: the backend that the settings and the machines call for. It is of one kind on all ranks.
std::unique_ptr<runtime::Backend> choose_backend(const train::DeviceSettings& settings,
                                                 comm::Communicator& world);

}  // namespace trainer::app
