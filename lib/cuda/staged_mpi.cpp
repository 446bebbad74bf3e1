#include <deque>

#include "cuda/collectives.hpp"

namespace trainer::cuda {
namespace {

class StagedCollectives : public Collectives {
 public:
  explicit StagedCollectives(comm::Communicator& world) : world_(world) {}

  std::string name() const override { return "MPI through the host"; }

  Watchdog* watchdog() override { return nullptr; }

 private:
  struct Sum {
    std::byte* data = nullptr;
    TensorType type;
    Memory staged{Memory::Kind::pinned};
    Event arrived;

    template <class T>
    std::span<T> values() const {
      return {reinterpret_cast<T*>(staged.at()), static_cast<size_t>(type.elements())};
    }
  };

  void enqueue_sum(std::byte* data, const TensorType& type) override {
    Sum& sum = started_ < sums_.size() ? sums_[started_] : sums_.emplace_back();
    ++started_;
    sum.data = data;
    sum.type = type;
    sum.staged.reserve(type.bytes());
    sum.staged.commit();
    stream().copy(sum.staged.at(), data, type.bytes(), cudaMemcpyDeviceToHost);
    sum.arrived.record(stream());
  }

  // The host is well ahead of the GPU here, so it sums the first buckets while the last are being computed.
  void enqueue_rest() override {
    for (size_t index = 0; index < started_; ++index) {
      const Sum& sum = sums_[index];
      sum.arrived.synchronize();
      sum.type.dtype == DType::f64 ? world_.sum(sum.values<double>()) : world_.sum(sum.values<float>());
      stream().copy(sum.data, sum.staged.at(), sum.type.bytes(), cudaMemcpyHostToDevice);
    }
    started_ = 0;
  }

  void enqueue_gather(const Parts& parts) override {
    const auto [whole, own] = stage(parts);
    stream().copy(own.data(), parts.own, own.size_bytes(), cudaMemcpyDeviceToHost);
    stream().synchronize();
    world_.start_gather(own, whole);
    world_.wait();
    stream().copy(parts.whole, whole.data(), whole.size_bytes(), cudaMemcpyHostToDevice);
  }

  void enqueue_reduce_scatter(const Parts& parts, bool accumulate) override {
    const auto [whole, own] = stage(parts);
    stream().copy(whole.data(), parts.whole, whole.size_bytes(), cudaMemcpyDeviceToHost);
    if (accumulate) stream().copy(own.data(), parts.own, own.size_bytes(), cudaMemcpyDeviceToHost);
    stream().synchronize();
    world_.start_reduce_scatter(whole, own, accumulate);
    world_.wait();
    stream().copy(parts.own, own.data(), own.size_bytes(), cudaMemcpyHostToDevice);
  }

  /// Room on the host for the whole tensor and for this rank's part. All units share it, so it first waits
  /// for the last one's copy.
  std::pair<std::span<float>, std::span<float>> stage(const Parts& parts) {
    const size_t count = parts.count * world_.size();
    stream().synchronize();
    unit_.reserve((count + parts.count) * sizeof(float));
    unit_.commit();
    auto* start = reinterpret_cast<float*>(unit_.at());
    return {{start, count}, {start + count, parts.count}};
  }

  comm::Communicator& world_;
  Memory unit_{Memory::Kind::pinned};
  std::deque<Sum> sums_;
  size_t started_ = 0;
};

}  // namespace

std::unique_ptr<Collectives> connect_by_mpi(comm::Communicator& world) {
  return std::make_unique<StagedCollectives>(world);
}

}  // namespace trainer::cuda
