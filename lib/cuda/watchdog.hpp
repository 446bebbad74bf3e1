#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <thread>

#include "cuda/resources.hpp"

namespace trainer::cuda {

/// Ends the process when NCCL reports an error, or the GPU keeps us waiting past a deadline. It takes a
/// thread, because a stuck collective can block any call: a launch too, once the GPU's queue is full.
class Watchdog {
 public:
  /// Marks a time in which we may be waiting for other ranks. With no watchdog it does nothing.
  class Watch : Immovable {
   public:
    explicit Watch(Watchdog* watchdog);
    ~Watch();

   private:
    Watchdog* watchdog_;
  };

  /// `find_error` gives an empty text while all is well.
  Watchdog(int rank, double timeout_seconds, std::function<std::string()> find_error);

 private:
  /// Odd during a watch.
  std::atomic<uint64_t> turn_ = 0;
  std::jthread thread_;
};

}  // namespace trainer::cuda
