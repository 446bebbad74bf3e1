#include <cstring>
#include <numeric>

#include "cuda/devices.hpp"
#include "cuda/launch.cuh"
#include "cuda/lowering.hpp"
#include "cuda/offsets.cuh"
#include "cuda/shared_launch.cuh"
#include "cuda/small_writes.hpp"

namespace trainer::cuda {
namespace {

__global__ void write_bytes(const SmallWrites::List list) {
  for (unsigned i = 0; i < list.size; ++i) {
    if (threadIdx.x < list.writes[i].count)
      list.writes[i].to[threadIdx.x] = list.writes[i].bytes[threadIdx.x];
    __syncthreads();  // A later write may be to the same place.
  }
}

template <class P>
struct Accumulate {
  void* source;
  void* target;

  __device__ void operator()(unsigned i, unsigned /*count*/) const {
    Packs<P>(target).store(i, each_lane(std::plus<>(), Packs<P>(target)[i], Packs<P>(source)[i]));
  }
};

/// Copies between any layouts, and broadcasts.
template <class Bits>
void copy_elements(Bits /*bits*/, LoweringContext& context) {
  const Bits* x = context.in[0].as<Bits>();
  Bits* y = context.out[0].as<Bits>();
  const Offsets in_x(context.out[0].type, context.in[0].type);
  for_each_item(context, context.out[0].elements(), [=] __device__(unsigned i) { y[i] = x[in_x(i)]; });
}

/// A slice of a tensor along one axis. In memory it is a contiguous block in each of several rows of equal
/// length.
struct Blocks {
  Operand tensor;
  int64_t first;
  int64_t stride;

  Blocks(const Operand& whole, size_t axis, int64_t start)
      : tensor(whole),
        first(start * whole.type.strides()[axis]),
        stride(whole.type.shape[axis] * whole.type.strides()[axis]) {}
};

template <class P>
void copy_packs(P /*pack*/, const Blocks& source, const Blocks& target, int64_t length,
                LoweringContext& context) {
  const auto* from = source.tensor.as<P>();
  auto* to = target.tensor.as<P>();
  const auto packs = [](int64_t elements) { return static_cast<unsigned>(elements / P::width); };
  const unsigned from_first = packs(source.first);
  const unsigned from_stride = packs(source.stride);
  const unsigned to_first = packs(target.first);
  const unsigned to_stride = packs(target.stride);
  const unsigned width = packs(length);
  const unsigned blocks =
      std::min(packs(source.tensor.elements()) / from_stride, packs(target.tensor.elements()) / to_stride);
  for_each_item(context, blocks * width, [=] __device__(unsigned i) {
    to[i / width * to_stride + to_first + i % width] = from[i / width * from_stride + from_first + i % width];
  });
}

/// A block is as long as the shorter of the two rows.
void copy_blocks(const Blocks& from, const Blocks& to, LoweringContext& context) {
  const int64_t length = std::min(from.stride, to.stride);
  const int64_t run = std::gcd(std::gcd(from.first, from.stride), std::gcd(to.first, to.stride));
  with_element_bits(to.tensor.type.dtype, [&]<class Bits>(Bits /*bits*/) {
    with_pack_of<Bits>(run, [&](auto pack) { copy_packs(pack, from, to, length, context); });
  });
}

}  // namespace

void SmallWrites::add(std::byte* to, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  if (list_.size == max_writes) flush();
  Write& write = list_.writes[list_.size++] = {to, static_cast<unsigned>(bytes.size())};
  std::memcpy(write.bytes, bytes.data(), bytes.size());
}

void SmallWrites::flush() {
  if (list_.size > 0) launch(stream_, write_bytes, 1, list_);
  list_.size = 0;
}

cudaError_t probe_kernels() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(write_bytes));
}

void add_copy(const Operand& from, const Operand& to, LoweringContext& context) {
  if (from.data == to.data) return;
  context.add([from, to](const Stream& stream) {
    stream.copy(to.data, from.data, to.type.bytes(), cudaMemcpyDeviceToDevice);
  });
}

void add_zero_fill(const Operand& tensor, LoweringContext& context) {
  if (tensor.type.elements() == 0) return;
  context.add([tensor](const Stream& stream) {
    CHECKED(cudaMemsetAsync(tensor.data, 0, tensor.type.bytes(), stream.get()));
  });
}

void enqueue_addition(float* from, float* to, size_t count, const Stream& stream) {
  using Body = Accumulate<Pack<float, 4>>;
  const auto packs = static_cast<unsigned>(count / 4);
  const SharedTasks<Body> tasks{{{{from, to}, packs, 0}}, 1, blocks_for(packs, block_threads)};
  tasks.start(stream);
}

void lower(const graph::Store& op, LoweringContext& context) {
  const Operand target = context.operand(op.variable);
  if (!op.accumulate) return add_copy(context.in[0], target, context);
  if (target.elements() == 0) return;
  with_pack_of<float>(target.elements(), [&]<class P>(P /*pack*/) {
    for_each_item_shared(context, target.elements() / P::width,
                         Accumulate<P>{context.in[0].data, target.data});
  });
}

void lower(const graph::Constant& op, LoweringContext& context) {
  context.add([from = context.constant(op.values->data), to = context.out[0]](const Stream& stream) {
    stream.copy(to.data, from, to.type.bytes(), cudaMemcpyDeviceToDevice);
  });
}

void lower(const graph::Zeros& /*op*/, LoweringContext& context) {
  for (const Operand& output : context.out) add_zero_fill(output, context);
}

void lower(const graph::Contiguous& /*op*/, LoweringContext& context) {
  with_element_bits(context.out[0].type.dtype, [&](auto bits) { copy_elements(bits, context); });
}

void lower(const graph::Expand& /*op*/, LoweringContext& context) { lower(graph::Contiguous{}, context); }

void lower(const graph::Concat& op, LoweringContext& context) {
  int64_t start = 0;
  for (const Operand& part : context.in) {
    copy_blocks({part, op.axis, 0}, {context.out[0], op.axis, start}, context);
    start += part.type.shape[op.axis];
  }
}

void lower(const graph::Slice& op, LoweringContext& context) {
  copy_blocks({context.in[0], op.axis, op.start}, {context.out[0], op.axis, 0}, context);
}

}  // namespace trainer::cuda
