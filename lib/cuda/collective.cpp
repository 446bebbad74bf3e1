#include "cuda/context.hpp"
#include "cuda/lowering.hpp"

namespace trainer::cuda {
namespace {

template <class Call>
void add_collective(Site& site, const Call& call) {
  Collectives* collectives = site.context.collectives.get();
  if (collectives == nullptr) return;
  site.add_collective([collectives, call](const Stream& compute) { call(*collectives, compute); });
}

void start_sum(const Operand& tensor, Site& site) {
  add_collective(site, [tensor](Collectives& ranks, const Stream& compute) {
    ranks.start_sum(tensor.data, tensor.type, compute);
  });
}

}  // namespace

void lower(const graph::AllReduce& /*op*/, Site& site) {
  add_copy(site.in[0], site.out[0], site);
  start_sum(site.out[0], site);
  lower(graph::FinishReduce{}, site);
}

void lower(const graph::StartReduce& op, Site& site) { start_sum(site.operand(op.bucket), site); }

void lower(const graph::FinishReduce& /*op*/, Site& site) {
  add_collective(site, [](Collectives& ranks, const Stream& compute) { ranks.finish(compute); });
}

}  // namespace trainer::cuda
