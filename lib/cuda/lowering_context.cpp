#include "cuda/lowering_context.hpp"

#include <algorithm>

#include "cuda/device_state.hpp"

namespace trainer::cuda {
namespace {

bool any_overlap(const std::vector<Operand>& some, const std::vector<Operand>& others) {
  const auto start = [](const Operand& operand) { return reinterpret_cast<uintptr_t>(operand.data); };
  return std::ranges::any_of(some, [&](const Operand& a) {
    return std::ranges::any_of(others, [&](const Operand& b) {
      return start(a) < start(b) + b.type.bytes() && start(b) < start(a) + a.type.bytes();
    });
  });
}

}  // namespace

unsigned Operand::elements() const {
  if (type.elements() > INT32_MAX)
    refuse("a tensor of {} has 2^31 values or more, which is too many for a GPU; use a smaller batch_size",
           to_string(type.shape));
  return static_cast<unsigned>(type.elements());
}

LoweringContext::LoweringContext(DeviceState& shared, Lowered& lowered, const graph::Node& node,
                                 std::vector<Operand> inputs, std::vector<Operand> outputs)
    : device(shared), in(std::move(inputs)), out(std::move(outputs)), lowered_(lowered), node_(node) {}

Operand LoweringContext::operand(const graph::Variable& variable) const {
  return {device.address(variable), variable.type};
}

std::vector<Operand> LoweringContext::writes() const {
  std::vector<Operand> written = out;
  const graph::Writes declared = node_.writes();
  for (const graph::Variable& variable : declared.variables) written.push_back(operand(variable));
  for (const size_t input : declared.inputs) written.push_back(in[input]);
  return written;
}

bool LoweringContext::can_join() const {
  const Lowered::SharedLaunch& shared = lowered_.shared;
  return shared.step + 1 == lowered_.steps.size() && !any_overlap(in, shared.writes) &&
         !any_overlap(writes(), shared.writes) && !any_overlap(writes(), shared.reads);
}

void LoweringContext::join() {
  std::ranges::copy(in, std::back_inserter(lowered_.shared.reads));
  std::ranges::copy(writes(), std::back_inserter(lowered_.shared.writes));
}

std::byte* LoweringContext::take_scratch(size_t bytes) {
  std::byte* address = device.scratch.at(scratch_bytes_);
  scratch_bytes_ += graph::aligned(bytes);
  device.scratch.reserve(scratch_bytes_);
  return address;
}

std::byte* LoweringContext::add_constant(std::span<const std::byte> bytes) {
  std::vector<std::byte>& constants = lowered_.constants;
  const size_t offset = graph::aligned(constants.size());
  constants.resize(offset);
  constants.insert(constants.end(), bytes.begin(), bytes.end());
  lowered_.constant_memory.reserve(constants.size());
  return lowered_.constant_memory.at(offset);
}

}  // namespace trainer::cuda
