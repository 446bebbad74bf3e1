#include "cuda/device_state.hpp"
#include "cuda/lowering.hpp"

namespace trainer::cuda {
namespace {

template <class Call>
void add_uncaptured(LoweringContext& context, const Call& call) {
  Collectives* collectives = context.device.collectives.get();
  if (collectives == nullptr) return;
  context.add_uncaptured([collectives, call](const Stream& compute) { call(*collectives, compute); });
}

void start_sum(const Operand& tensor, LoweringContext& context) {
  add_uncaptured(context, [tensor](Collectives& ranks, const Stream& compute) {
    ranks.start_sum(tensor.data, tensor.type, compute);
  });
}

Parts parts_of(const Operand& whole, const Operand& own) {
  return {whole.as(), own.as(), static_cast<size_t>(own.type.elements())};
}

}  // namespace

void lower(const graph::AllReduce& /*op*/, LoweringContext& context) {
  add_copy(context.in[0], context.out[0], context);
  start_sum(context.out[0], context);
  lower(graph::FinishReduce{}, context);
}

void lower(const graph::StartReduce& op, LoweringContext& context) {
  start_sum(context.operand(op.bucket), context);
}

void lower(const graph::FinishReduce& /*op*/, LoweringContext& context) {
  add_uncaptured(context, [](Collectives& ranks, const Stream& compute) { ranks.finish(compute); });
}

void lower(const graph::StartGather& /*op*/, LoweringContext& context) {
  add_uncaptured(
      context, [parts = parts_of(context.out[0], context.in[0])](Collectives& ranks, const Stream& compute) {
        ranks.start_gather(parts, compute);
      });
}

void lower(const graph::StartReduceScatter& op, LoweringContext& context) {
  add_uncaptured(context, [parts = parts_of(context.in[0], context.operand(op.shard)),
                           accumulate = op.accumulate](Collectives& ranks, const Stream& compute) {
    ranks.start_reduce_scatter(parts, accumulate, compute);
  });
}

void lower(const graph::Wait& /*op*/, LoweringContext& context) {
  add_uncaptured(context, [whole = context.in[0].as()](Collectives& ranks, const Stream& compute) {
    ranks.wait_for(whole, compute);
  });
}

void lower(const graph::FillBucket& op, LoweringContext& context) {
  const auto address = [&](size_t offset) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the bucket's address is null while a run is planned.
    return reinterpret_cast<std::byte*>(reinterpret_cast<uintptr_t>(context.out[0].data) + offset);
  };
  const auto clear = [&](size_t begin, size_t end) {
    add_zero_fill({address(begin), {{static_cast<int64_t>((end - begin) / sizeof(float))}}}, context);
  };
  size_t filled = 0;
  for (size_t i = 0; i < context.in.size(); ++i) {
    clear(filled, op.offsets[i]);
    add_copy(context.in[i], {address(op.offsets[i]), context.in[i].type}, context);
    filled = op.offsets[i] + context.in[i].type.bytes();
  }
  clear(filled, op.bucket.bytes());
}

}  // namespace trainer::cuda
