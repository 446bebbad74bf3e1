#include "cuda/launch.cuh"
#include "cuda/lowering.hpp"
#include "cuda/packs.cuh"
#include "cuda/shared_launch.cuh"
#include "kernels/elementwise.hpp"
#include "kernels/random.hpp"

namespace trainer::cuda {
namespace {

using Kind = graph::Unary::Kind;

template <class P, class Function>
void map_elements(LoweringContext& context, const Function& function) {
  const Packs<P> x(context.in[0]);
  const Packs<P> y(context.out[0]);
  for_each_item(context, context.out[0].elements() / P::width,
                [=] __device__(unsigned i) { y.store(i, each_lane(function, x[i])); });
}

template <class From, class To>
struct CastPacks {
  void* x;
  void* y;

  __device__ void operator()(unsigned i, unsigned /*count*/) const {
    Packs<To>(y).store(i, Packs<From>(x)[i]);
  }
};

template <class From, class To>
void convert(LoweringContext& context) {
  const From* x = context.in[0].as<From>();
  To* y = context.out[0].as<To>();
  for_each_item(context, context.out[0].elements(),
                [=] __device__(unsigned i) { y[i] = static_cast<To>(x[i]); });
}

template <class P>
void clamp(P /*pack*/, LoweringContext& context) {
  const float* limit = context.in[1].as();
  map_elements<P>(context, [=] __device__(float x) { return kernels::clamp_finite(x, *limit); });
}

// ReLU has its own kernels, so that there is no switch on the op between the loads and the store.
template <class P>
void unary(P /*pack*/, graph::Unary op, LoweringContext& context) {
  if (op.kind == Kind::relu)
    return map_elements<P>(context, [] __device__(float x) { return kernels::relu(x); });
  map_elements<P>(context,
                  [=] __device__(float x) { return kernels::unary_value(op.kind, op.parameter, x); });
}

template <class P, class Slope>
void scale_by_slope(LoweringContext& context, const Slope& slope) {
  const Packs<P> dy(context.in[0]);
  const Packs<P> x(context.in[1]);
  const Packs<P> dx(context.out[0]);
  for_each_item(context, context.out[0].elements() / P::width, [=] __device__(unsigned i) {
    dx.store(i, each_lane(std::multiplies<>(), dy[i], each_lane(slope, x[i])));
  });
}

template <class P>
void unary_gradient(P /*pack*/, graph::Unary op, LoweringContext& context) {
  if (op.kind == Kind::relu)
    return scale_by_slope<P>(context,
                             [] __device__(float x) { return kernels::unary_derivative(Kind::relu, 0, x); });
  scale_by_slope<P>(context,
                    [=] __device__(float x) { return kernels::unary_derivative(op.kind, op.parameter, x); });
}

template <class P>
void dropout(P /*pack*/, graph::Dropout op, LoweringContext& context) {
  const Packs<P> x(context.in[0]);
  const Packs<P> y(context.out[0]);
  const auto* position = context.in[1].as<int64_t>();
  const unsigned count = context.out[0].elements() / P::width;
  const auto per_sample = static_cast<unsigned>(count / context.out[0].type.shape[0]);
  const float gain = op.gain();
  for_each_item(context, count, [=] __device__(unsigned i) {
    const kernels::RandomKey key = op.key(position, i / per_sample);
    Lanes<P::width> lanes = x[i];
    std::array<uint32_t, kernels::words_per_block> words{};
#pragma unroll
    for (unsigned k = 0; k < P::width; ++k) {
      const unsigned element = i % per_sample * P::width + k;
      if (k % kernels::words_per_block == 0)
        words = kernels::random_block(key, element / kernels::words_per_block);
      lanes[k] *= kernels::to_uniform(words[element % kernels::words_per_block]) < op.p ? 0 : gain;
    }
    y.store(i, lanes);
  });
}

}  // namespace

void lower(const graph::Cast& op, LoweringContext& context) {
  const DType from = context.in[0].type.dtype;
  if (!is_half(from) && !is_half(op.dtype)) {
    return with_element_type(from, [&]<class From>(From /*from*/) {
      with_element_type(op.dtype, [&]<class To>(To /*to*/) { convert<From, To>(context); });
    });
  }
  with_flat_pack(is_half(op.dtype) ? context.out[0] : context.in[0], [&]<class P>(P /*pack*/) {
    const unsigned count = context.out[0].elements() / P::width;
    void* x = context.in[0].data;
    void* y = context.out[0].data;
    is_half(op.dtype) ? for_each_item_shared(context, count, CastPacks<Floats<P>, P>{x, y})
                      : for_each_item_shared(context, count, CastPacks<P, Floats<P>>{x, y});
  });
}

void lower(const graph::Clamp& /*op*/, LoweringContext& context) {
  with_pack_of<float>(context.out[0].elements(), [&](auto pack) { clamp(pack, context); });
}

void lower(const graph::Unary& op, LoweringContext& context) {
  with_flat_pack(context.out[0], [&](auto pack) { unary(pack, op, context); });
}

void lower(const graph::UnaryGrad& op, LoweringContext& context) {
  with_flat_pack(context.out[0], [&](auto pack) { unary_gradient(pack, op.forward, context); });
}

void lower(const graph::Dropout& op, LoweringContext& context) {
  const TensorType& type = context.out[0].type;
  with_pack(type.dtype, type.elements() / type.shape[0], [&](auto pack) { dropout(pack, op, context); });
}

void lower(const graph::Uniform& op, LoweringContext& context) {
  const auto* position = context.in[0].as<int64_t>();
  float* y = context.out[0].as();
  const unsigned columns = context.out[0].columns();
  for_each_item(context, context.out[0].elements(),
                [=] __device__(unsigned i) { y[i] = op.draw(position, i / columns, i % columns); });
}

}  // namespace trainer::cuda
