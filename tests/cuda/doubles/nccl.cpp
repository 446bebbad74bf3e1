// NCCL over MPI. It checks that all ranks make the same calls, where the real one would hang or mix data up.
#include <mpi.h>
#include <nccl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <vector>

#include "cuda/doubles/device.hpp"

using namespace emulated;

struct ncclComm {
  MPI_Comm ranks = MPI_COMM_NULL;  ///< Stays null for a single rank, which runs without MPI.
  int rank = 0;
  int size = 1;
  bool sees_all_gpus = true;
  cudaStream_t stream = nullptr;
  int64_t sums = 0;
  std::atomic<ncclResult_t> error = ncclSuccess;
};

namespace {

void expect_same_call(const ncclComm& communicator, int64_t what, int64_t detail) {
  if (communicator.ranks == MPI_COMM_NULL) return;
  std::array extremes{what, detail, -what, -detail};
  MPI_Allreduce(MPI_IN_PLACE, extremes.data(), extremes.size(), MPI_INT64_T, MPI_MAX, communicator.ranks);
  expect(extremes[0] == -extremes[2] && extremes[1] == -extremes[3], "the ranks' collectives do not match");
}

/// Like the real NCCL, this connects the ranks and allocates its buffers only at the first sum.
ncclResult_t connect_ranks(const ncclComm& communicator) {
  const size_t bytes = std::stoul(setting("EMULATED_NCCL_MEMORY", "0")) << 20;
  if (bytes > 0) allocate_on_device(bytes);
  return communicator.sees_all_gpus ? ncclSuccess : ncclUnhandledCudaError;
}

void inject_fault(ncclComm& communicator) {
  const std::string fault = setting("EMULATED_NCCL_FAULT");
  if (fault.empty() || communicator.rank < communicator.size - 1 || ++communicator.sums < 5) return;
  if (fault == "error") communicator.error = ncclRemoteError;
  while (true) pause();
}

enum class Collective { all_reduce_f32, all_reduce_f64, all_gather, reduce_scatter };

ncclResult_t enqueue_collective(ncclComm& communicator, cudaStream_t stream, Collective kind, size_t count,
                                const std::function<void()>& exchange) {
  expect(communicator.stream == nullptr || communicator.stream == stream, "one communicator on two streams");
  expect(!is_capturing(), "a captured collective, which all ranks would have to capture and replay alike");
  if (communicator.stream == nullptr) {
    if (const ncclResult_t status = connect_ranks(communicator); status != ncclSuccess) return status;
  }
  communicator.stream = stream;
  enqueue(stream, [&communicator, kind, count, exchange] {
    inject_fault(communicator);
    expect_same_call(communicator, static_cast<int64_t>(count), static_cast<int64_t>(kind));
    exchange();
  });
  return ncclSuccess;
}

/// Returns where this rank's part lies in the whole.
float* check_parts(const ncclComm& communicator, const void* whole, const void* own, size_t count,
                   ncclDataType_t type) {
  expect(type == ncclFloat32, "only f32 is gathered and scattered in the emulation");
  expect(is_on_device(whole, 4 * count * communicator.size) && is_on_device(own, 4 * count),
         "a collective reaches outside device memory");
  auto* begin = static_cast<float*>(const_cast<void*>(whole));
  float* part = begin + count * communicator.rank;
  const auto* other = static_cast<const float*>(own);
  expect(other == part || other + count <= begin || other >= begin + count * communicator.size,
         "a rank's part overlaps the whole, but not at its own place");
  return part;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): NVIDIA's headers have their own style.
const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclRemoteError ? "a network error" : "refused by the emulated NCCL";
}

const char* ncclGetLastError(ncclComm_t /*communicator*/) { return ""; }

ncclResult_t ncclGetVersion(int* version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  const int64_t process = getpid();
  std::memcpy(id->internal, &process, sizeof(process));
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* communicator, int ranks, ncclUniqueId id, int rank) {
  *communicator = new ncclComm{.rank = rank, .size = ranks};
  int64_t process = 0;
  std::memcpy(&process, id.internal, sizeof(process));
  expect(process != 0, "an id that NCCL did not make");
  if (ranks == 1) return ncclSuccess;
  MPI_Comm_dup(MPI_COMM_WORLD, &(*communicator)->ranks);
  expect_same_call(**communicator, process, ranks);
  int device = 0;
  int visible = 0;
  cudaDeviceProp properties{};
  cudaGetDevice(&device);
  cudaGetDeviceCount(&visible);
  cudaGetDeviceProperties(&properties, device);
  (*communicator)->sees_all_gpus = visible >= ranks;
  std::vector<int> devices(ranks);
  devices.at(rank) = static_cast<unsigned char>(properties.uuid.bytes[0]);
  MPI_Allreduce(MPI_IN_PLACE, devices.data(), ranks, MPI_INT, MPI_SUM, (*communicator)->ranks);
  return std::count(devices.begin(), devices.end(), devices[rank]) == 1 ? ncclSuccess : ncclInvalidUsage;
}

ncclResult_t ncclCommDestroy(ncclComm_t communicator) {
  expect_same_call(*communicator, -1, -1);
  if (communicator->ranks != MPI_COMM_NULL) MPI_Comm_free(&communicator->ranks);
  delete communicator;
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t communicator, ncclResult_t* error) {
  *error = communicator->error;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t communicator, cudaStream_t stream) {
  expect(from == to && operation == ncclSum && (type == ncclFloat32 || type == ncclFloat64),
         "only sums of floats in place are emulated");
  expect(is_on_device(to, count * (type == ncclFloat64 ? 8 : 4)), "a sum reaches outside device memory");
  const Collective kind = type == ncclFloat64 ? Collective::all_reduce_f64 : Collective::all_reduce_f32;
  return enqueue_collective(*communicator, stream, kind, count, [=] {
    if (communicator->size == 1) return;
    MPI_Allreduce(MPI_IN_PLACE, to, static_cast<int>(count), type == ncclFloat64 ? MPI_DOUBLE : MPI_FLOAT,
                  MPI_SUM, communicator->ranks);
  });
}

ncclResult_t ncclAllGather(const void* own, void* whole, size_t count, ncclDataType_t type,
                           ncclComm_t communicator, cudaStream_t stream) {
  float* part = check_parts(*communicator, whole, own, count, type);
  return enqueue_collective(*communicator, stream, Collective::all_gather, count, [=] {
    std::memmove(part, own, 4 * count);
    if (communicator->size == 1) return;
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_FLOAT, whole, static_cast<int>(count), MPI_FLOAT, communicator->ranks);
  });
}

ncclResult_t ncclReduceScatter(const void* whole, void* own, size_t count, ncclDataType_t type,
                               ncclRedOp_t operation, ncclComm_t communicator, cudaStream_t stream) {
  expect(operation == ncclSum, "only sums are emulated");
  const float* part = check_parts(*communicator, whole, own, count, type);
  return enqueue_collective(*communicator, stream, Collective::reduce_scatter, count, [=] {
    std::vector<float> sum(part, part + count);
    if (communicator->size > 1)
      MPI_Reduce_scatter_block(whole, sum.data(), static_cast<int>(count), MPI_FLOAT, MPI_SUM,
                               communicator->ranks);
    std::ranges::copy(sum, static_cast<float*>(own));
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
