#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <string>
#include <string_view>

/// An emulated GPU, which the backend's real source runs on in tests. It uses all the freedom that CUDA's
/// manuals allow, and ends the process on anything that they forbid. Environment variables configure it:
///
///   EMULATED_GPUS         how many a process sees (4)
///   EMULATED_FIRST_GPU    which of the host's GPUs is a process's device 0, when others are hidden
///   EMULATED_GPU          h100, a100, t4, or v100, for which there are no kernels
///   EMULATED_MEMORY       its megabytes
///   EMULATED_ORDER        reversed: threads run last to first, and side streams as early as they may.
///                         Otherwise they run first to last, and as late as they may.
///   EMULATED_NVRTC        if set, cuDNN may compile engines at run time, which takes up to a second for each
///   EMULATED_CUDNN_FAULT  heuristics or execution: what fails in cuDNN
///   EMULATED_NCCL_FAULT   error or stall: what happens at the last rank's fifth sum
///   EMULATED_NCCL_MEMORY  the megabytes that NCCL takes at its first sum (0)
///   EMULATED_LAUNCH_LOG   a file that gets a line for each kernel, memset and call of a library
///   EMULATED_PLAN_LOG     a file that gets a line for each plan that cuDNN finishes
namespace emulated {

std::string setting(const char* name, const char* fallback = "");
bool is_reversed();
[[noreturn]] void fail(std::string_view reason);

inline void expect(bool holds, std::string_view otherwise) {
  if (!holds) fail(otherwise);
}

/// The work runs when the host next waits for something that depends on it. Device memory is accessible only
/// then.
void enqueue(cudaStream_t stream, std::function<void()> work);
/// Like `enqueue`, but it makes only the pages that it copies accessible.
void enqueue_copy(cudaStream_t stream, void* to, const void* from, size_t bytes);
bool is_capturing();

/// Device memory starts as NaN, and ends at a guard page.
void* allocate_on_device(size_t bytes);
void free_on_device(void* data);
size_t allocated_bytes();
bool is_on_device(const void* data, size_t bytes);
void open_device_memory(bool open);
/// Unprotects only the pages that it copies. Unprotecting all memory takes time for every page in use, and
/// saving a checkpoint would pay that for each tensor.
void copy_through_open_pages(void* to, const void* from, size_t bytes);

}  // namespace emulated
