#pragma once

#include "cuda/launch.cuh"

/// One launch for many small tensors, as with PyTorch's foreach ops.
namespace trainer::cuda {

template <class Body>
struct SharedTasks;

template <class Body>
__global__ void __launch_bounds__(block_threads, 4) run_shared_tasks(const SharedTasks<Body> tasks) {
  unsigned own = 0;
  for (unsigned half = 64; half > 0; half /= 2) {
    if (own + half < tasks.size && tasks.list[own + half].first_block <= blockIdx.x) own += half;
  }
  const auto task = tasks.list[own];
  const unsigned item = (blockIdx.x - task.first_block) * block_threads + threadIdx.x;
  if (item < task.count) task.body(item, task.count);
}

template <class Body>
struct SharedTasks {
  struct Task {
    Body body;
    unsigned count;
    unsigned first_block;
  };

  /// They travel as the kernel's argument, which has a limit of 4 KiB.
  static constexpr unsigned capacity = 4080 / sizeof(Task) < 128 ? 4080 / sizeof(Task) : 128;

  Task list[capacity];
  unsigned size;
  unsigned blocks;

  bool is_full() const { return size == capacity; }
  void start(const Stream& stream) const { launch(stream, run_shared_tasks<Body>, blocks, *this); }
};

/// Calls body(item, count) with one thread for each item. This must be all of the node's work.
template <class Body>
void for_each_item_shared(LoweringContext& context, unsigned count, const Body& body) {
  auto& tasks = context.share_launch<SharedTasks<Body>>();
  tasks.list[tasks.size++] = {body, count, tasks.blocks};
  tasks.blocks += blocks_for(count, block_threads);
}

}  // namespace trainer::cuda
