#include "cuda/device_state.hpp"
#include "cuda/lowering.hpp"

namespace trainer::cuda {
namespace {

using Pass = ConvProblem::Pass;

void refuse_if_too_large(const LoweringContext& context) {
  for (const Operand& operand : {context.in[0], context.in[1], context.out[0]}) operand.elements();
}

void convolve(Pass pass, const graph::Conv& op, const Operand& x, const Operand& filters, const Operand& y,
              LoweringContext& context) {
  refuse_if_too_large(context);
  Convolutions& library = context.device.convolutions;
  const auto plan = library.plan({pass, op, x.type, filters.type, y.type});
  context.engine = Convolutions::engine(*plan);
  auto* workspace = context.scratch<std::byte>(Convolutions::workspace_bytes(*plan));
  context.add([&library, plan, x, filters, y, workspace](const Stream& /*compute*/) {
    library.run(*plan, x.data, filters.data, y.data, workspace);
  });
}

}  // namespace

void lower(const graph::MatMul& op, LoweringContext& context) {
  refuse_if_too_large(context);
  context.add([&blas = context.device.blas, op, a = context.in[0], b = context.in[1],
               y = context.out[0]](const Stream& /*compute*/) {
    blas.multiply(op, a.type, a.data, b.type, b.data, {y.data, y.type.dtype});
  });
  if (context.in.size() > 2) add_bias(context.in[2], context.out[0], context);
}

void lower(const graph::Conv& op, LoweringContext& context) {
  convolve(Pass::forward, op, context.in[0], context.in[1], context.out[0], context);
  if (context.in.size() > 2) add_bias(context.in[2], context.out[0], context);
}

void lower(const graph::ConvInputGrad& op, LoweringContext& context) {
  convolve(Pass::input_gradient, op.forward, context.out[0], context.in[1], context.in[0], context);
}

void lower(const graph::ConvFilterGrad& op, LoweringContext& context) {
  convolve(Pass::filter_gradient, op.forward, context.in[1], context.out[0], context.in[0], context);
}

}  // namespace trainer::cuda
