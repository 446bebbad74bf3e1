#pragma once

#include <memory>

#include "comm/communicator.hpp"
#include "runtime/gpu_module.hpp"

namespace trainer::cuda {

/// Collective: a backend on each rank's current device.
std::unique_ptr<runtime::Backend> make_backend(comm::Communicator& world, int threads,
                                               const runtime::GpuOptions& options);

}  // namespace trainer::cuda
