#pragma once

// Included ahead of a .cu file, this lets a C++ compiler build it.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstring>

#include "cuda/doubles/threads.hpp"

#undef __shared__
#undef __launch_bounds__
// Blocks run one after another, so they can share one copy.
#define __shared__ static
#define __launch_bounds__(...)
#define cudaLaunchKernelEx emulated::launch_kernel

inline const uint3& threadIdx = emulated::position.thread;
inline const uint3& blockIdx = emulated::position.block;
inline const dim3& gridDim = emulated::position.grid;

inline void __syncthreads() { emulated::wait_for_block(); }

// Only one thread runs at a time.
inline void __threadfence() {}

inline unsigned atomicInc(unsigned* counter, unsigned largest) {
  const unsigned old = *counter;
  *counter = old >= largest ? 0 : old + 1;
  return old;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int lane_mask) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  bits = emulated::exchange_in_warp(mask, bits, lane_mask);
  std::memcpy(&value, &bits, sizeof(T));
  return value;
}

namespace emulated {

/// The arguments are copied at the launch, so a CUDA graph replays the values from its capture.
template <class... Parameter, class... Argument>
cudaError_t launch_kernel(const cudaLaunchConfig_t* config, void (*kernel)(Parameter...),
                          const Argument&... arguments) {
  static_assert((sizeof(Parameter) + ...) <= 4096 &&
                (std::is_trivially_copy_constructible_v<Parameter> && ...));
  return launch_threads(*config, [kernel, arguments...] { kernel(arguments...); });
}

}  // namespace emulated
