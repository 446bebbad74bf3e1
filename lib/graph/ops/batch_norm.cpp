#include "graph/autodiff.hpp"

namespace trainer::graph {

void BatchNorm::gradient(Backward& b) const {
  Graph& graph = b.gradient().graph();
  // Without a residual the activation's slope follows from x, which the kernels read anyway.
  const bool adds = has_residual(b.input_count());
  const Activation from_x = adds ? Activation::none : activation;
  Values operands{b.gradient(), b.input(0), b.input(1), b.input(2), b.input(3)};
  Values sums;
  if (activation != from_x) {
    Values with_result = operands;
    with_result.push_back(b.output(0));
    const Values results = graph.add(BatchNormResidualGrads{eps}, with_result);
    operands[0] = results[0];
    sums = {results[1], results[2]};
  } else {
    sums = graph.add(BatchNormParameterGrads{eps, from_x}, operands);
  }
  b.give(2, sums[0]);
  b.give(3, sums[1]);
  for (const Value& sum : sums) operands.push_back(pooled ? emit(AllReduce{}, {sum}) : sum);
  b.give(0, emit(BatchNormGrad{eps, from_x}, operands));
  if (adds) b.give(4, operands[0]);
}

Values BatchNormResidualGrads::decompose(const Values& in) const {
  const Value dy =
      emit(UnaryGrad{{Unary::Kind::relu}}, {has_two_gradients(in.size()) ? in[0] + in[6] : in[0], in[5]});
  const Values sums = dy.graph().add(BatchNormParameterGrads{eps}, {dy, in[1], in[2], in[3], in[4]});
  return {dy, sums[0], sums[1]};
}

}  // namespace trainer::graph
