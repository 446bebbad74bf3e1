#include "cuda/backend.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/log.hpp"
#include "cuda/devices.hpp"
#include "cuda/program.hpp"
#include "cuda/uploader.hpp"

namespace trainer::cuda {
namespace {

/// Room for the kernels that the libraries load later, and for NCCL's buffers.
size_t library_allowance(const cudaDeviceProp& device) {
  return std::min<size_t>(1 << 30, device.totalGlobalMem / 16);
}

size_t workspace_limit(const cudaDeviceProp& device) {
  return std::min<size_t>(size_t{2} << 30, device.totalGlobalMem / 8);
}

class CudaBackend : public runtime::Backend {
 public:
  CudaBackend(int threads, bool replay) : threads_(threads), replay_(replay) {}

  ~CudaBackend() override {
    const Watchdog::Watch watch = state_.watch();
    RELEASED(cudaDeviceSynchronize());
  }

  /// All ranks must call this together.
  void connect(comm::Communicator& world, runtime::Transport transport) {
    const Strings gpus = world.gather(uuid_of(device_));
    const size_t distinct = std::set(gpus.begin(), gpus.end()).size();
    const bool shared = distinct < gpus.size();
    const std::string crowding =
        fmt::format("{} ranks share {}", gpus.size(), count_of(static_cast<int64_t>(distinct), "GPU"));
    world.on_first([&] {
      if (shared && transport == runtime::Transport::nccl)
        refuse("distributed.backend: nccl needs a GPU for each rank, but {}", crowding);
      if (shared) log::warning("{}, which is slower than one rank for each", crowding);
    });
    if (transport == runtime::Transport::nccl ||
        (transport == runtime::Transport::automatic && !shared && world.size() > 1)) {
      state_.collectives = connect_by_nccl(world);
    } else if (world.size() > 1) {
      state_.collectives = connect_by_mpi(world);
    }
    world.together([&] {
      size_t free = 0;
      size_t total = 0;
      CHECKED(cudaMemGetInfo(&free, &total));
      memory_ = free / std::count(gpus.begin(), gpus.end(), gpus[world.rank()]);
    });
  }

  std::string description() const override {
    return fmt::format("cuda ({}, cuDNN {}){}{}", device_.name, cudnn_version(),
                       state_.collectives ? ", summing by " + state_.collectives->name() : "",
                       replay_ ? ", replaying graphs" : "");
  }

  Strings notes_on(const std::set<graph::Precision>& precisions) const override {
    using graph::Precision;
    const bool is_recent = has_bf16_and_tf32(device_);
    if (precisions == std::set{Precision::fp32}) {
      return {fmt::format("fp32 leaves this GPU's tensor cores idle; to use them, set train.precision to {}",
                          is_recent ? "bf16, or to tf32 as in PyTorch's convolutions" : "fp16")};
    }
    Strings notes;
    for (const Precision precision : {Precision::tf32, Precision::bf16}) {
      if (!is_recent && precisions.contains(precision))
        notes.push_back(
            fmt::format("this GPU has tensor cores for fp16, but none for {}", name_of(precision)));
    }
    return notes;
  }

  int loader_threads(bool /*decodes*/) const override { return std::max(1, threads_ - 1); }

  std::optional<size_t> device_memory() const override { return memory_; }
  size_t ample_arena_bytes() const override { return memory_ / 2; }
  bool rounding_follows_threads() const override { return false; }

  void allocate(const graph::Storage& storage) override {
    state_.small_writes.flush();
    state_.buffers.resize(storage.buffers().size());
    for (size_t id = 0; id < state_.buffers.size(); ++id) {
      if (storage.buffers()[id].streamed) streamed_.insert(id);
      state_.buffers[id].reserve(storage.buffers()[id].bytes);
    }
  }

  std::unique_ptr<runtime::Program> lower(const runtime::Plan& plan) override {
    return make_program(plan, state_, replay_, profile());
  }

  // A smaller batch can need more workspace than any lowered so far, so allow for the limit.
  size_t workspace_bytes() const override {
    return std::max(state_.scratch.size(), state_.convolutions.workspace_limit()) +
           library_allowance(device_);
  }

  size_t workspace_for(std::span<const runtime::Plan> /*plans*/,
                       const graph::Storage& /*storage*/) const override {
    return state_.convolutions.workspace_limit() + library_allowance(device_);
  }

  void write(const graph::Variable& variable, std::span<const std::byte> bytes) override {
    const Watchdog::Watch watch = state_.watch();
    std::byte* to = address(variable, bytes.size());
    if (bytes.size() <= SmallWrites::max_bytes) return state_.small_writes.add(to, bytes);
    state_.small_writes.flush();
    if (streamed_.contains(variable.buffer))
      return uploaders_[{variable.buffer, variable.offset}].write(to, bytes, threads_, copy_, state_.compute);
    state_.compute.copy(to, bytes.data(), bytes.size(), cudaMemcpyHostToDevice);
    state_.compute.synchronize();
  }

  void read(const graph::Variable& variable, std::span<std::byte> bytes) override {
    const Watchdog::Watch watch = state_.watch();
    const std::byte* from = address(variable, bytes.size());
    state_.small_writes.flush();
    state_.compute.copy(bytes.data(), from, bytes.size(), cudaMemcpyDeviceToHost);
    state_.compute.synchronize();
  }

 private:
  std::byte* address(const graph::Variable& variable, size_t bytes) {
    check_size(variable, bytes);
    state_.commit();
    return state_.address(variable);
  }

  cudaDeviceProp device_ = current_device();
  int threads_;
  bool replay_;
  size_t memory_ = 0;
  DeviceState state_{workspace_limit(device_)};
  Stream copy_;
  std::set<graph::BufferId> streamed_;
  std::map<std::pair<graph::BufferId, size_t>, Uploader> uploaders_;
};

}  // namespace

std::unique_ptr<runtime::Backend> make_backend(comm::Communicator& world, int threads,
                                               const runtime::GpuOptions& options) {
  std::unique_ptr<CudaBackend> backend;
  world.together([&] { backend = std::make_unique<CudaBackend>(threads, options.replay_graphs); });
  backend->connect(world, options.transport);
  return backend;
}

}  // namespace trainer::cuda
