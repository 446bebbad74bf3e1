#include "cpu/precision.hpp"

#include "cpu/features.hpp"
#include "cpu/lowering.hpp"
#include "cpu/parallel.hpp"
#include "tensor/half.hpp"

namespace trainer::cpu {
namespace {

template <class To>
Kernel narrow(const Operand& x, const Operand& y) {
  return [x, y] {
    for_each_element(y.type.elements(),
                     [from = x.as(), to = y.as<To>()](int64_t i) { to[i].bits = To(from[i]).bits; });
  };
}

template <class From>
Kernel widen(const Operand& x, const Operand& y) {
  return [x, y] {
    for_each_element(y.type.elements(),
                     [from = x.as<From>(), to = y.as()](int64_t i) { to[i] = static_cast<float>(from[i]); });
  };
}

Kernel convert(const Operand& x, const Operand& y) {
  return with_element_type(x.type.dtype, [&]<class From>(From /*from*/) {
    return with_element_type(y.type.dtype, [&]<class To>(To /*to*/) -> Kernel {
      return [x, y] {
        std::transform(x.as<From>(), x.as<From>() + y.type.elements(), y.as<To>(),
                       [](From value) { return static_cast<To>(value); });
      };
    });
  });
}

Kernel cast(const Operand& x, const Operand& y) {
  if (is_half(x.type.dtype))
    return x.type.dtype == DType::bf16 ? widen<Bfloat16>(x, y) : widen<Float16>(x, y);
  if (!is_half(y.type.dtype)) return convert(x, y);
  return y.type.dtype == DType::bf16 ? narrow<Bfloat16>(x, y) : narrow<Float16>(x, y);
}

template <class... Kind>
bool is_any_of(const graph::Op& op) {
  return (std::holds_alternative<Kind>(op) || ...);
}

const graph::Conv* convolution_of(const graph::Op& op) {
  if (const auto* gradient = std::get_if<graph::ConvInputGrad>(&op)) return &gradient->forward;
  if (const auto* gradient = std::get_if<graph::ConvFilterGrad>(&op)) return &gradient->forward;
  return std::get_if<graph::Conv>(&op);
}

bool rounds_to_tf32(const graph::Op& op) {
  if (const auto* product = std::get_if<graph::MatMul>(&op)) return product->tf32;
  return convolution_of(op) != nullptr && convolution_of(op)->tf32;
}

/// The bf16 instructions are faster only for dense products whose channels fill whole vectors.
bool suits_native_bf16(const graph::Op& op, const LoweringContext& context) {
  constexpr int64_t vector_channels = 16;
  const graph::Conv* conv = convolution_of(op);
  const bool dense = conv != nullptr ? conv->groups == 1 && conv->window.dilation == graph::Extent{1, 1}
                                     : is_any_of<graph::MatMul>(op);
  if (!context.optimize || !dense || context.in[0].type.dtype != DType::bf16 || !has_native_bf16())
    return false;
  const auto fills_vectors = [](const Operand& operand) {
    return operand.type.columns() % vector_channels == 0;
  };
  return fills_vectors(context.in[0]) && fills_vectors(context.in[1]) && fills_vectors(context.out[0]);
}

Kernel lower_as_given(const graph::Op& op, LoweringContext& context) {
  return std::visit(
      [&]<class Kind>(const Kind& kind) {
        if constexpr (graph::View<Kind>) {
          return Kernel();
        } else {
          return lower(kind, context);
        }
      },
      op);
}

}  // namespace

Kernel lower(const graph::Cast& /*op*/, LoweringContext& context) {
  return cast(context.in[0], context.out[0]);
}

Kernel lower_in_precision(const graph::Op& op, LoweringContext& context) {
  using namespace graph;
  const bool only_moves_elements = is_any_of<Load, Reshape, Permute, Detach, BucketView, Store, Zeros,
                                             Constant, Contiguous, Expand, Concat, Slice, AppendToCache>(op);
  const bool widens_by_itself = is_any_of<Cast, Unary, UnaryGrad, FusedElementwise>(op) ||
                                (is_any_of<Binary>(op) && is_floating(context.out[0].type.dtype));
  if (only_moves_elements || widens_by_itself || suits_native_bf16(op, context))
    return lower_as_given(op, context);

  constexpr size_t factors = 2;
  std::vector<Operand> in = context.in;
  std::vector<Operand> out = context.out;
  Kernel before;
  Kernel after;
  for (size_t i = 0; i < in.size(); ++i) {
    const bool to_tf32 = i < factors && rounds_to_tf32(op);
    if (!to_tf32 && !is_half(in[i].type.dtype)) continue;
    in[i] = context.scratch(in[i].type.with_dtype(DType::f32));
    before = then(before, to_tf32 ? narrow<TensorFloat32>(context.in[i], in[i]) : cast(context.in[i], in[i]));
  }
  for (size_t i = 0; i < out.size(); ++i) {
    if (!is_half(out[i].type.dtype)) continue;
    out[i] = context.scratch(out[i].type.with_dtype(DType::f32));
    after = then(after, cast(out[i], context.out[i]));
  }
  LoweringContext widened = context.with(std::move(in), std::move(out));
  return then(before, then(lower_as_given(op, widened), after));
}

}  // namespace trainer::cpu
