#pragma once

#include <cuda_runtime_api.h>

#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>

namespace trainer::cuda {

/// Each library's status has one of these. It is empty for success.
std::string explain(cudaError_t status);

[[noreturn]] void fail(std::string_view call, const std::string& reason);

/// For destructors. After one failure every call fails, so it stays quiet while an exception is under way.
void warn_of_failure(std::string_view call, const std::string& reason);

}  // namespace trainer::cuda

#define CHECKED(call)                                                                                  \
  do {                                                                                                 \
    if (const std::string reason = explain(call); !reason.empty()) trainer::cuda::fail(#call, reason); \
  } while (false)

#define RELEASED(call) trainer::cuda::warn_of_failure(#call, explain(call))
