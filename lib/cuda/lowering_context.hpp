#pragma once

#include <any>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cuda/resources.hpp"
#include "graph/graph.hpp"

namespace trainer::cuda {

struct DeviceState;

struct Operand {
  std::byte* data = nullptr;
  TensorType type;

  template <class T = float>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }
  /// Throws if the tensor is too large for the 32-bit indices of our kernels and of cuDNN.
  unsigned elements() const;
  unsigned rows() const { return elements() / columns(); }
  unsigned columns() const { return static_cast<unsigned>(type.columns()); }
};

using Enqueue = std::function<void(const Stream& compute)>;

/// A lowered plan: the calls that enqueue its work, and the constants that they read.
struct Lowered {
  struct Step {
    std::string name;
    Enqueue enqueue;
    bool can_be_captured;
  };

  /// The work of several nodes in one launch. Further nodes can join while it is the last step.
  struct SharedLaunch {
    std::any tasks;
    size_t step = 0;
    std::vector<Operand> reads;
    std::vector<Operand> writes;
  };

  std::vector<Step> steps;
  SharedLaunch shared;
  std::vector<std::byte> constants;
  Memory constant_memory;
};

/// The node that is being lowered. A plan is lowered once to learn what memory it needs, and again whenever
/// the addresses have changed; so a lowering may keep addresses, but must not touch the GPU.
class LoweringContext {
 public:
  LoweringContext(DeviceState& shared, Lowered& lowered, const graph::Node& node, std::vector<Operand> inputs,
                  std::vector<Operand> outputs);

  void add(Enqueue enqueue) { lowered_.steps.push_back({node_.name(), std::move(enqueue), true}); }
  /// A step that stays out of CUDA graphs, because it waits for the GPU or is a collective. NCCL needs all
  /// ranks to capture and replay in the same way, which ranks with different batches do not.
  void add_uncaptured(Enqueue enqueue) {
    lowered_.steps.push_back({node_.name(), std::move(enqueue), false});
  }

  /// The tasks of a launch that this node shares with those just before it, if they are of the same kind and
  /// independent of it. Otherwise it starts a new launch.
  template <class Tasks>
  Tasks& share_launch() {
    using Pointer = std::shared_ptr<Tasks>;
    const auto* open = std::any_cast<Pointer>(&lowered_.shared.tasks);
    if (open == nullptr || (*open)->is_full() || !can_join()) {
      const Pointer tasks = std::make_shared<Tasks>();
      lowered_.shared = {tasks, lowered_.steps.size()};
      add([tasks](const Stream& stream) { tasks->start(stream); });
    }
    join();
    return *std::any_cast<Pointer>(lowered_.shared.tasks);
  }

  Operand operand(const graph::Variable& variable) const;

  /// Uninitialised memory that belongs to this node only while it runs.
  template <class T>
  T* scratch(size_t count) {
    return reinterpret_cast<T*>(take_scratch(count * sizeof(T)));
  }

  /// A copy of `values` on the GPU.
  template <class T>
  const T* constant(const std::vector<T>& values) {
    return reinterpret_cast<const T*>(add_constant(std::as_bytes(std::span(values))));
  }

  /// Zeros, which this node's kernels must leave as they find them.
  unsigned* counters(size_t count) {
    return reinterpret_cast<unsigned*>(add_constant(std::vector<std::byte>(count * sizeof(unsigned))));
  }

  DeviceState& device;
  const std::vector<Operand> in;
  const std::vector<Operand> out;
  std::string engine;  ///< What cuDNN chose for this node, for the profile.

 private:
  std::vector<Operand> writes() const;
  bool can_join() const;
  void join();
  std::byte* take_scratch(size_t bytes);
  std::byte* add_constant(std::span<const std::byte> bytes);

  Lowered& lowered_;
  const graph::Node& node_;
  size_t scratch_bytes_ = 0;
};

}  // namespace trainer::cuda
