#pragma once

#include <memory>

#include "cuda/context.hpp"
#include "runtime/backend.hpp"

namespace trainer::cuda {

/// With `replay`, it is captured in CUDA graphs at its second run.
std::unique_ptr<runtime::Program> make_program(const runtime::Plan& plan, Context& context, bool replay);

}  // namespace trainer::cuda
