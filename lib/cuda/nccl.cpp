#include <fmt/core.h>
#include <nccl.h>

#include <optional>

#include "cuda/collectives.hpp"

namespace trainer::cuda {
namespace {

std::string explain(ncclResult_t status) {
  if (status == ncclSuccess) return "";
  return fmt::format("{}; {} (NCCL_DEBUG=INFO tells more)", ncclGetErrorString(status),
                     ncclGetLastError(nullptr));
}

class NcclCollectives : public Collectives {
 public:
  explicit NcclCollectives(comm::Communicator& world) {
    ncclUniqueId id{};
    world.on_first([&] { CHECKED(ncclGetUniqueId(&id)); });
    world.broadcast(std::as_writable_bytes(std::span(&id, 1)));
    watchdog_.emplace(world.rank(), world.timeout(), [this] { return find_error(); });
    const Watchdog::Watch watch(&*watchdog_);
    ncclComm_t communicator = nullptr;
    CHECKED(ncclCommInitRank(&communicator, world.size(), id, world.rank()));
    communicator_ = communicator;
  }

  ~NcclCollectives() override {
    watchdog_.reset();
    // Destroying waits for the other ranks, which a rank that is failing must not do.
    if (std::uncaught_exceptions() > 0) {
      RELEASED(ncclCommAbort(communicator_));
    } else {
      RELEASED(ncclCommDestroy(communicator_));
    }
  }

  std::string name() const override { return "NCCL " + nccl_version(); }
  bool is_capturable() const override { return true; }
  Watchdog* watchdog() override { return &*watchdog_; }

 private:
  void enqueue_sum(std::byte* data, const TensorType& type) override {
    const ncclDataType_t element = type.dtype == DType::f64 ? ncclFloat64 : ncclFloat32;
    CHECKED(ncclAllReduce(data, data, type.elements(), element, ncclSum, communicator_, stream().get()));
  }

  void enqueue_rest() override {}

  std::string find_error() const {
    if (communicator_ == nullptr) return "";
    ncclResult_t state = ncclSuccess;
    const ncclResult_t asked = ncclCommGetAsyncError(communicator_, &state);
    if (asked != ncclSuccess) state = asked;
    return state == ncclSuccess || state == ncclInProgress ? "" : "NCCL failed: " + explain(state);
  }

  std::atomic<ncclComm_t> communicator_ = nullptr;
  std::optional<Watchdog> watchdog_;
};

}  // namespace

std::unique_ptr<Collectives> connect_by_nccl(comm::Communicator& world) {
  return std::make_unique<NcclCollectives>(world);
}

std::string nccl_version() {
  int code = 0;
  CHECKED(ncclGetVersion(&code));
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

}  // namespace trainer::cuda
