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

}  // namespace trainer::cuda
