#pragma once

#include <memory>

#include "comm/communicator.hpp"
#include "runtime/backend.hpp"

namespace trainer::cpu {

std::unique_ptr<runtime::Backend> make_backend(comm::Communicator& world, int threads);

/// Runs a plan that reads no variables and reuses no memory, and returns these of its values. The compiler
/// folds constants with it, whatever the device.
std::vector<HostTensor> evaluate(const runtime::Plan& plan, const graph::ValueIds& values);

}  // namespace trainer::cpu
