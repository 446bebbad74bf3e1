#include <algorithm>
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

Kernel lower(const graph::StartGather& /*op*/, LoweringContext& context) {
  return [&world = *context.device.world, own = context.in[0], whole = context.out[0]] {
    world.start_gather(elements<float>(own), elements<float>(whole));
  };
}

Kernel lower(const graph::StartReduceScatter& op, LoweringContext& context) {
  return [&world = *context.device.world, whole = context.in[0], own = context.device.operand(op.shard),
          accumulate = op.accumulate] {
    world.start_reduce_scatter(elements<float>(whole), elements<float>(own), accumulate);
  };
}

Kernel lower(const graph::Wait& /*op*/, LoweringContext& context) {
  return [&world = *context.device.world, whole = context.in[0]] { world.wait_for(whole.as()); };
}

Kernel lower(const graph::FillBucket& op, LoweringContext& context) {
  return [offsets = op.offsets, in = context.in, bucket = context.out[0]] {
    auto* start = bucket.as<std::byte>();
    std::byte* end = start;
    for (size_t i = 0; i < in.size(); ++i) {
      std::byte* place = start + offsets[i];
      std::fill(end, place, std::byte{});
      if (in[i].as<std::byte>() != place) std::memcpy(place, in[i].as<std::byte>(), in[i].type.bytes());
      end = place + in[i].type.bytes();
    }
    std::fill(end, start + bucket.type.bytes(), std::byte{});
  };
}

}  // namespace trainer::cpu
