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

  comm::Communicator& world_;
  std::deque<Sum> sums_;
  size_t started_ = 0;
};

}  // namespace

std::unique_ptr<Collectives> connect_by_mpi(comm::Communicator& world) {
  return std::make_unique<StagedCollectives>(world);
}

}  // namespace trainer::cuda
