#include "cuda/launch.cuh"
#include "cuda/lowering.hpp"
#include "cuda/packs.cuh"

namespace trainer::cuda {
namespace {

template <class P>
void rotate(P /*pack*/, float direction, LoweringContext& context) {
  const Packs<P> x(context.in[0]);
  const Packs<Floats<P>> cosines(context.in[1]);
  const Packs<Floats<P>> sines(context.in[2]);
  const Packs<P> y(context.out[0]);
  const unsigned half = context.in[1].columns() / P::width;
  const auto heads = static_cast<unsigned>(context.in[0].type.shape[2]);
  for_each_item(context, context.in[0].elements() / P::width / 2, [=] __device__(unsigned i) {
    const unsigned at = i / half * half + i;
    const unsigned angle = i / half / heads * half + i % half;
    const Lanes<P::width> first = x[at];
    const Lanes<P::width> second = x[at + half];
    const auto turn = [](float sign) {
      return [sign](float own, float other, float cos, float sin) { return own * cos + other * sin * sign; };
    };
    y.store(at, each_lane(turn(-direction), first, second, cosines[angle], sines[angle]));
    y.store(at + half, each_lane(turn(direction), second, first, cosines[angle], sines[angle]));
  });
}

template <class Bits>
void append(Bits /*bits*/, LoweringContext& context) {
  Bits* cache = context.in[0].as<Bits>();
  const Bits* values = context.in[1].as<Bits>();
  const auto* offset = context.in[2].as<int64_t>();
  const int64_t width = context.in[0].type.strides()[1];
  const int64_t capacity = context.in[0].type.shape[1] * width;
  const auto length = static_cast<unsigned>(context.in[1].type.shape[1] * width);
  for_each_item(context, context.in[1].elements(), [=] __device__(unsigned i) {
    const int64_t at = *offset * width + i % length;
    if (at >= 0 && at < capacity) cache[i / length * capacity + at] = values[i];
  });
}

}  // namespace

void lower(const graph::Rotary& op, LoweringContext& context) {
  with_pack(context.in[0].type.dtype, context.in[1].columns(),
            [&](auto pack) { rotate(pack, op.direction, context); });
}

void lower(const graph::AppendToCache& /*op*/, LoweringContext& context) {
  with_element_bits(context.in[0].type.dtype, [&](auto bits) { append(bits, context); });
}

}  // namespace trainer::cuda
