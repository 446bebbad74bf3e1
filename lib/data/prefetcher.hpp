#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

namespace trainer::data {

/// Makes the next item on its own thread while the caller uses the last.
template <class Item>
class Prefetcher {
 public:
  Prefetcher(int64_t count, std::function<Item()> make)
      : worker_([this, count, make = std::move(make)](const std::stop_token& stop) {
          work(count, make, stop);
        }) {}

  /// Call it `count` times at most. Throws what making the item threw.
  Item next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return ready_ || failure_; });
    if (!ready_) std::rethrow_exception(failure_);
    Item item = std::move(*ready_);
    ready_.reset();
    changed_.notify_all();
    return item;
  }

 private:
  void work(int64_t count, const std::function<Item()>& make, const std::stop_token& stop) {
    try {
      for (int64_t made = 0; made < count && !stop.stop_requested(); ++made) {
        Item item = make();
        std::unique_lock lock(mutex_);
        ready_ = std::move(item);
        changed_.notify_all();
        changed_.wait(lock, stop, [this] { return !ready_; });
      }
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<Item> ready_;
  std::exception_ptr failure_;
  std::jthread worker_;  ///< Last, so that it starts after the rest and stops before it.
};

}  // namespace trainer::data
