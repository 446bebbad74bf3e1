#pragma once

#include <memory>

#include "comm/communicator.hpp"
#include "runtime/backend.hpp"

namespace trainer::cpu {

std::unique_ptr<runtime::Backend> make_backend(comm::Communicator& world, int threads);

}  // namespace trainer::cpu
