#include "cpu/lowering.hpp"
#include "cpu/parallel.hpp"
#include "tensor/strided_loop.hpp"

namespace trainer::cpu {
namespace {

/// Writes y = combine(a, b), with broadcasting. The elements of a and b have type `In`.
template <class In, class Out, class Combine>
Kernel combine_elements(const LoweringContext& context, Combine combine) {
  const Operand a = context.in[0];
  const Operand b = context.in[1];
  const Operand y = context.out[0];
  return [=, loop = StridedLoop<2>(y.type, {a.type, b.type}), count = y.type.elements()] {
    const auto run = [combine, steps = loop.inner_strides(), all_a = a.as<In>(), all_b = b.as<In>(),
                      all_y = y.as<Out>()](int64_t first, const auto& offsets, int64_t length) {
      const In* left = all_a + offsets[0];
      const In* right = all_b + offsets[1];
      Out* to = all_y + first;
      // The operands share a layout, so within a run each has a stride of 1, or of 0 if it is broadcast.
      if (steps[0] == steps[1]) {
        for_each_lane(length, [&](int64_t i) { to[i] = combine(left[i], right[i]); });
      } else if (steps[0] == 0) {
        for_each_lane(length, [&, value = *left](int64_t i) { to[i] = combine(value, right[i]); });
      } else {
        for_each_lane(length, [&, value = *right](int64_t i) { to[i] = combine(left[i], value); });
      }
    };
    for_each_part(count, part_count(count, 1), [&loop, run](int /*part*/, int64_t begin, int64_t end) {
      loop.for_each_run(begin, end, run);
    });
  };
}

/// These only make ids and masks, so one unspecialised loop serves every binary op. It computes in `Wide`.
template <class In, class Wide, class Out>
Kernel combine_by_kind(kernels::Binary kind, const LoweringContext& context) {
  return combine_elements<In, Out>(
      context, [kind](In a, In b) { return static_cast<Out>(kernels::binary_value<Wide>(kind, a, b)); });
}

}  // namespace

Kernel lower(const graph::Binary& op, LoweringContext& context) {
  const DType dtype = context.in[0].type.dtype;
  const DType result = context.out[0].type.dtype;
  if (is_floating(result))
    return lower(graph::FusedElementwise{{{graph::FusedElementwise::Step::Form::binary, {}, op, result}}},
                 context);
  if (result == DType::i64) return combine_by_kind<int64_t, int64_t, int64_t>(op.kind, context);
  if (dtype == DType::f32) return combine_by_kind<float, float, bool>(op.kind, context);
  return dtype == DType::i64 ? combine_by_kind<int64_t, int64_t, bool>(op.kind, context)
                             : combine_by_kind<bool, int64_t, bool>(op.kind, context);
}

}  // namespace trainer::cpu
