#pragma once

#include <map>
#include <memory>
#include <string>

#include "comm/communicator.hpp"
#include "cuda/resources.hpp"
#include "cuda/watchdog.hpp"
#include "tensor/tensor.hpp"

namespace trainer::cuda {

/// A tensor with `count` floats for each rank, and where this rank keeps its part.
struct Parts {
  float* whole;
  float* own;
  size_t count;
};

/// Runs collectives on a stream of its own. Each starts once the work so far on `compute` is done.
class Collectives : Immovable {
 public:
  virtual ~Collectives() = default;

  virtual std::string name() const = 0;
  virtual Watchdog* watchdog() = 0;

  /// Sums f32 or f64 over all ranks, in place.
  void start_sum(std::byte* data, const TensorType& type, const Stream& compute) {
    follow(compute);
    enqueue_sum(data, type);
  }

  void start_gather(const Parts& parts, const Stream& compute) {
    follow(compute);
    enqueue_gather(parts);
    ended_[parts.whole].record(stream_);
  }

  /// It may overwrite the whole tensor.
  void start_reduce_scatter(const Parts& parts, bool accumulate, const Stream& compute) {
    follow(compute);
    enqueue_reduce_scatter(parts, accumulate);
    ended_[parts.whole].record(stream_);
  }

  /// Later work on `compute` waits for the last of those two on this tensor.
  void wait_for(const float* whole, const Stream& compute) const { ended_.at(whole).hold(compute); }

  /// Later work on `compute` waits for every sum that was started.
  void finish(const Stream& compute) {
    enqueue_rest();
    summed_.record(stream_);
    summed_.hold(compute);
  }

 protected:
  virtual void enqueue_sum(std::byte* data, const TensorType& type) = 0;
  virtual void enqueue_gather(const Parts& parts) = 0;
  virtual void enqueue_reduce_scatter(const Parts& parts, bool accumulate) = 0;
  virtual void enqueue_rest() = 0;

  const Stream& stream() const { return stream_; }

 private:
  void follow(const Stream& compute) {
    ready_.record(compute);
    ready_.hold(stream_);
  }

  /// High priority, because the backward pass would otherwise keep the sums from starting.
  Stream stream_{Stream::Priority::high};
  Event ready_;
  Event summed_;
  std::map<const float*, Event> ended_;
};

/// All ranks must call this together, and each needs its own GPU.
std::unique_ptr<Collectives> connect_by_nccl(comm::Communicator& world);
std::string nccl_version();

/// Copies every tensor through the host. Unlike NCCL, this works for ranks that share a GPU.
std::unique_ptr<Collectives> connect_by_mpi(comm::Communicator& world);

}  // namespace trainer::cuda
