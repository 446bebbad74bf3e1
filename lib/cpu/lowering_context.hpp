#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "comm/communicator.hpp"
#include "cpu/pages.hpp"
#include "runtime/plan.hpp"

namespace trainer::cpu {

/// The work of one node. It is empty for a node that has nothing to do.
using Kernel = std::function<void()>;

inline Kernel then(Kernel first, Kernel second) {
  if (!first || !second) return first ? first : second;
  return [first = std::move(first), second = std::move(second)] {
    first();
    second();
  };
}

/// Kernels keep these rather than pointers, because lowering another program can move the arena.
struct Operand {
  Pages* pages = nullptr;
  size_t offset = 0;
  TensorType type;

  template <class T = float>
  T* as() const {
    return reinterpret_cast<T*>(pages->data() + offset);
  }
};

/// A copy of a variable in a kernel's own layout, shared by all programs that want that layout.
struct PackedWeights {
  Pages pages;
  uint64_t version = 0;
};

/// What all of a backend's programs share.
struct DeviceState {
  comm::Communicator* world = nullptr;  ///< Null where no collective can run.
  std::deque<Pages> buffers;
  Pages arena;
  Pages scratch;
  /// Keyed by the variable's buffer and offset, and by the layout's number.
  std::map<std::tuple<const Pages*, size_t, size_t>, PackedWeights> packed_weights;

  Operand operand(const runtime::Location& location, const TensorType& type) {
    return {location.buffer ? &buffers.at(*location.buffer) : &arena, location.offset, type};
  }
  Operand operand(const graph::Variable& variable) {
    return operand({variable.buffer, variable.offset}, variable.type);
  }
  std::vector<Operand> operands(const runtime::Plan& plan, const graph::ValueIds& ids) {
    std::vector<Operand> result;
    for (const graph::ValueId id : ids) result.push_back(operand(plan.locations[id], plan.graph.type(id)));
    return result;
  }
};

/// The node that is being lowered.
class LoweringContext {
 public:
  LoweringContext(DeviceState& shared, std::vector<Operand> inputs, std::vector<Operand> outputs,
                  bool takes_fast_paths)
      : device(shared), in(std::move(inputs)), out(std::move(outputs)), optimize(takes_fast_paths) {}

  std::optional<Operand> optional_input(size_t index) const {
    return index < in.size() ? std::optional(in[index]) : std::nullopt;
  }

  /// Uninitialised memory that belongs to this node only while it runs.
  Operand scratch(size_t bytes) {
    Operand operand{&device.scratch, scratch_bytes_};
    scratch_bytes_ += graph::aligned(bytes);
    device.scratch.reserve(scratch_bytes_);
    return operand;
  }

  Operand scratch(const TensorType& type) {
    Operand operand = scratch(type.bytes());
    operand.type = type;
    return operand;
  }

  /// A context for the same node with other operands. Afterwards, take scratch memory only from the new
  /// context.
  LoweringContext with(std::vector<Operand> inputs, std::vector<Operand> outputs) const {
    LoweringContext other(device, std::move(inputs), std::move(outputs), optimize);
    other.scratch_bytes_ = scratch_bytes_;
    return other;
  }

  DeviceState& device;
  const std::vector<Operand> in;
  const std::vector<Operand> out;
  const bool optimize;

 private:
  size_t scratch_bytes_ = 0;
};

}  // namespace trainer::cpu
