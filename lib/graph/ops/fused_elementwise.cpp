#include "base/text.hpp"
#include "graph/graph.hpp"

namespace trainer::graph {
namespace {

Op op_of(const FusedElementwise::Step& step) {
  using Form = FusedElementwise::Step::Form;
  switch (step.form) {
    case Form::unary: return step.unary;
    case Form::unary_grad: return UnaryGrad{step.unary};
    case Form::binary: return step.binary;
    case Form::cast: break;
  }
  return Cast{step.dtype};
}

}  // namespace

std::string FusedElementwise::step_names() const {
  Strings names;
  for (const Step& step : steps) names.push_back(Node{op_of(step)}.name());
  return join(names, "+");
}

Types FusedElementwise::infer(const Types& in) const {
  TensorType whole = in[0];
  for (const TensorType& input : in) whole = Binary{}.infer({whole.with_dtype(input.dtype), input})[0];
  Types out{whole.with_dtype(steps.back().dtype)};
  for (const Step& step : steps) {
    if (step.is_kept) out.push_back(whole.with_dtype(step.dtype));
  }
  return out;
}

Values FusedElementwise::decompose(const Values& in) const {
  Values out{in[0]};
  auto other = in.begin();
  for (const Step& step : steps) {
    Values operands{out[0]};
    if (step.has_other()) operands.insert(step.swaps ? operands.begin() : operands.end(), *++other);
    out[0] = emit(op_of(step), operands);
    if (step.is_kept) out.push_back(out[0]);
  }
  return out;
}

}  // namespace trainer::graph
