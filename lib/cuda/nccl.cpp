#include <fmt/format.h>
#include <nccl.h>

#include <mutex>
#include <optional>
#include <utility>

#include "cuda/collectives.hpp"
#include "cuda/devices.hpp"
#include "cuda/lowering.hpp"

namespace trainer::cuda {

std::string explain(ncclResult_t status) {
  if (status == ncclSuccess) return "";
  return fmt::format("{}; {} (NCCL_DEBUG=INFO tells more)", ncclGetErrorString(status),
                     ncclGetLastError(nullptr));
}

namespace {

class NcclCollectives : public Collectives {
 public:
  explicit NcclCollectives(comm::Communicator& world) : rank_(world.rank()) {
    ncclUniqueId id{};
    world.on_first([&] { CHECKED(ncclGetUniqueId(&id)); });
    world.broadcast(std::as_writable_bytes(std::span(&id, 1)));
    watchdog_.emplace(world.rank(), world.timeout(), [this] { return find_error(); });
    const Watchdog::Watch watch(&*watchdog_);
    ncclComm_t communicator = nullptr;
    CHECKED(ncclCommInitRank(&communicator, world.size(), id, world.rank()));
    exchange_communicator(communicator);
    warm_up();
  }

  ~NcclCollectives() override {
    const Watchdog::Watch watch(&*watchdog_);
    RELEASED(ncclCommDestroy(exchange_communicator(nullptr)));
  }

  std::string name() const override { return "NCCL " + nccl_version(); }

  Watchdog* watchdog() override { return &*watchdog_; }

 private:
  /// NCCL connects the ranks and allocates its buffers in the first sums, and picks its algorithm by their
  /// size. So a small and a large sum run here, before the free memory is read, and a failure to connect
  /// shows at start-up.
  void warm_up() {
    constexpr size_t large_count = 2 << 20;
    Memory zeros;
    zeros.reserve(large_count * sizeof(float));
    zeros.commit();
    CHECKED(cudaMemsetAsync(zeros.at(), 0, zeros.size(), stream().get()));
    for (const size_t count : {size_t{1}, large_count})
      CHECKED(
          ncclAllReduce(zeros.at(), zeros.at(), count, ncclFloat32, ncclSum, communicator_, stream().get()));
    stream().synchronize();
  }

  void enqueue_sum(std::byte* data, const TensorType& type) override {
    const ncclDataType_t element = type.dtype == DType::f64 ? ncclFloat64 : ncclFloat32;
    CHECKED(ncclAllReduce(data, data, type.elements(), element, ncclSum, communicator_, stream().get()));
  }

  void enqueue_gather(const Parts& parts) override {
    CHECKED(ncclAllGather(parts.own, parts.whole, parts.count, ncclFloat32, communicator_, stream().get()));
  }

  void enqueue_reduce_scatter(const Parts& parts, bool accumulate) override {
    float* sum = accumulate ? parts.whole + rank_ * parts.count : parts.own;
    CHECKED(ncclReduceScatter(parts.whole, sum, parts.count, ncclFloat32, ncclSum, communicator_,
                              stream().get()));
    if (accumulate) enqueue_addition(sum, parts.own, parts.count, stream());
  }

  void enqueue_rest() override {}

  ncclComm_t exchange_communicator(ncclComm_t next) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(communicator_, next);
  }

  std::string find_error() {
    const std::scoped_lock lock(mutex_);
    if (communicator_ == nullptr) return "";
    ncclResult_t state = ncclSuccess;
    const ncclResult_t asked = ncclCommGetAsyncError(communicator_, &state);
    if (asked != ncclSuccess) state = asked;
    return state == ncclSuccess || state == ncclInProgress ? "" : "NCCL failed: " + explain(state);
  }

  int rank_;
  std::mutex mutex_;  ///< The watchdog must not ask about a communicator that is being destroyed.
  ncclComm_t communicator_ = nullptr;
  std::optional<Watchdog> watchdog_;
};

}  // namespace

std::unique_ptr<Collectives> connect_by_nccl(comm::Communicator& world) {
  double ranks_on_host = 1;
  world.sum_on_host(std::span(&ranks_on_host, 1));
  const bool hides_gpus = count_devices() < ranks_on_host;
  try {
    return std::make_unique<NcclCollectives>(world);
  } catch (const LibraryError& error) {
    if (!hides_gpus) throw;
    throw LibraryError(
        fmt::format("{}. This rank cannot see the GPUs of the other ranks on its host, which NCCL may need: "
                    "under SLURM ask for "
                    "--gpus-per-node rather than --gpus-per-task, or else set distributed.backend=mpi",
                    error.what()));
  }
}

std::string nccl_version() {
  int code = 0;
  CHECKED(ncclGetVersion(&code));
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

}  // namespace trainer::cuda
