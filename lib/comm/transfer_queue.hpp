#pragma once

#include <deque>
#include <functional>

#include "comm/waiter.hpp"

namespace trainer::comm {

/// The collectives that run while a program goes on. They start in the order in which they were added, which
/// MPI needs to match them between ranks.
class TransferQueue {
 public:
  struct Transfer {
    const void* tensor = nullptr;  ///< What `wait_for` calls it.
    std::function<Requests()> start;
    /// Set for one that goes through a staging buffer. It starts only when all before it have ended.
    std::function<void()> finish;
    Requests pending;
  };

  explicit TransferQueue(const Waiter& waiter) : waiter_(waiter) {}

  void add(Transfer transfer);
  void poll();
  void wait_for(const void* tensor);
  void wait_for_all();
  /// Waits until each has started. A collective outside the queue may then follow.
  void start_all();

 private:
  void start_those_that_can();
  void finish_first();

  const Waiter& waiter_;
  std::deque<Transfer> transfers_;
  size_t started_ = 0;
};

}  // namespace trainer::comm
