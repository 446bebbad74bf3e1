#include <cstring>

#include "cpu/lowering.hpp"

namespace trainer::cpu {
namespace {

template <class T>
std::span<T> elements(const Operand& operand) {
  return {operand.as<T>(), static_cast<size_t>(operand.type.elements())};
}

}  // namespace

Kernel lower(const graph::AllReduce& /*op*/, LoweringContext& context) {
  return [&world = *context.device.world, x = context.in[0], y = context.out[0]] {
    std::memcpy(y.as<std::byte>(), x.as<std::byte>(), y.type.bytes());
    y.type.dtype == DType::f64 ? world.sum(elements<double>(y)) : world.sum(elements<float>(y));
  };
}

Kernel lower(const graph::StartReduce& op, LoweringContext& context) {
  return [&world = *context.device.world, bucket = context.device.operand(op.bucket)] {
    world.start_sum(elements<float>(bucket));
  };
}

Kernel lower(const graph::FinishReduce& /*op*/, LoweringContext& context) {
  return [&world = *context.device.world] { world.wait(); };
}

}  // namespace trainer::cpu
