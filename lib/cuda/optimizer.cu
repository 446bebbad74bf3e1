#include <type_traits>
#include <utility>

#include "cuda/lowering.hpp"
#include "cuda/strips.cuh"
#include "runtime/chunks.hpp"

namespace trainer::cuda {
namespace {

using runtime::Chunk;

/// A segment starts on a pack boundary, but may end in the middle of a pack.
using Wide = Pack<float, 4>;
using Single = Pack<float, 1>;

struct Buffers {
  float* weights;
  float* gradients;
  std::array<float*, 3> state;
  const graph::GradientStatus* status;
  float clip_value;
};

/// Steps the pack that starts at element `first` of a segment.
template <class P, class Rule, size_t... slot>
__device__ void step_pack(const Rule& rule, const Buffers& buffers, const graph::Segment& segment,
                          int64_t first, std::index_sequence<slot...> /*slots*/) {
  const int64_t at = segment.gradient_offset + first;
  const Packs<P> weights(buffers.weights + segment.weight_offset + first);
  const Lanes<P::width> gradient = Packs<P>(buffers.gradients + at)[0];
  Lanes<P::width> weight = weights[0];
  [[maybe_unused]] std::array<Lanes<P::width>, 3> state{Packs<P>(buffers.state[slot] + at)[0]...};
  const graph::GradientStatus status = *buffers.status;
  for (unsigned k = 0; k < P::width; ++k)
    rule.apply(status.clip(gradient[k], buffers.clip_value, segment.settings.maximize), weight[k],
               state[slot][k]...);
  weights.store(0, weight);
  (Packs<P>(buffers.state[slot] + at).store(0, state[slot]), ...);
}

template <class P, class Rule>
__device__ void step_pack(const Rule rule, const Buffers& buffers, const graph::Segment& segment,
                          int64_t first) {
  kernels::with_slots<Rule>(segment.settings,
                            [&](auto slots) { step_pack<P>(rule, buffers, segment, first, slots); });
}

template <class Rule>
__device__ Rule make_rule(const kernels::Hyperparameters& settings, double lr, double step,
                          bool decoupled_decay) {
  if constexpr (std::is_same_v<Rule, kernels::SgdRule>) {
    return {settings, lr, step};
  } else if constexpr (std::is_same_v<Rule, kernels::RmsPropRule>) {
    return {settings, lr};
  } else {
    return {settings, lr, step, decoupled_decay};
  }
}

/// A small kernel first makes each tensor's rule, which needs pow() in f64. A second kernel then steps all
/// tensors.
template <class Rule>
void step_all(const graph::OptimizerStep& op, LoweringContext& context) {
  Buffers buffers{
      context.in[0].as(), context.in[1].as(), {}, context.in[4].as<graph::GradientStatus>(), op.clip_value};
  constexpr size_t first_state = graph::OptimizerStep::first_state;
  for (size_t i = first_state; i < context.in.size(); ++i)
    buffers.state.at(i - first_state) = context.in[i].as();
  const graph::Segment* segments = context.constant(op.segments);
  auto* rules = context.scratch<Rule>(op.segments.size());
  auto* counters = context.in[2].as<int64_t>();
  const auto* lr_factor = context.in[3].as<double>();
  const bool decoupled_decay = op.kind == kernels::Optimizer::adamw;
  for_each_item(context, op.segments.size(), [=] __device__(unsigned i) {
    if (buffers.status->accepted == 0) return;
    const kernels::Hyperparameters& settings = segments[i].settings;
    const auto step = static_cast<double>(++counters[segments[i].counter_offset]);
    rules[i] = make_rule<Rule>(settings, settings.lr * *lr_factor, step, decoupled_decay);
  });

  constexpr unsigned packs_per_chunk = Chunk::max_count / Wide::width;
  const std::vector<Chunk> all_chunks = runtime::cut_into_chunks(op.segments);
  const Chunk* chunks = context.constant(all_chunks);
  for_each_item(context, all_chunks.size() * packs_per_chunk, [=] __device__(unsigned i) {
    if (buffers.status->accepted == 0) return;
    const Chunk chunk = chunks[i / packs_per_chunk];
    const graph::Segment& segment = segments[chunk.segment];
    const int64_t first = chunk.first + int64_t{i % packs_per_chunk} * Wide::width;
    if (first + Wide::width <= segment.count)
      return step_pack<Wide>(rules[chunk.segment], buffers, segment, first);
    for (int64_t last = first; last < segment.count; ++last)
      step_pack<Single>(rules[chunk.segment], buffers, segment, last);
  });
}

/// Each sum of squares was a float, so narrowing it loses nothing.
struct AddSquares {
  const double* squares;

  __device__ void operator()(const Strip& strip, Sums<1, Single>& sums) const {
    strip.walk([&](unsigned i) { sums[0][0] += static_cast<float>(squares[i]); });
  }
};

template <class P>
void update_ema(P /*pack*/, LoweringContext& context) {
  const Packs<P> average(context.in[0]);
  const Packs<P> values(context.in[1]);
  const float* intake = context.in[3].as();
  const auto* status = context.in[2].as<graph::GradientStatus>();
  for_each_item(context, context.in[0].elements() / P::width, [=] __device__(unsigned i) {
    const auto move = [&](float old, float value) { return kernels::move_towards(old, value, *intake); };
    if (status->accepted != 0) average.store(i, each_lane(move, average[i], values[i]));
  });
}

}  // namespace

void lower(const graph::SumSquares& op, LoweringContext& context) {
  const std::vector<Chunk> all_chunks = runtime::cut_into_chunks(op.segments);
  const Chunk* chunks = context.constant(all_chunks);
  const graph::Segment* segments = context.constant(op.segments);
  float* gradients = context.in[0].as();
  const float* unscale = context.in[1].as();
  const float clip_value = op.clip_value;
  auto* squares = context.out[0].as<double>();
  if (std::ssize(all_chunks) < op.chunks) add_zero_fill(context.out[0], context);
  for_each_warp(context, all_chunks.size(), [=] __device__(unsigned i, unsigned lane) {
    float* values = gradients + segments[chunks[i].segment].gradient_offset + chunks[i].first;
    const auto count = static_cast<unsigned>(chunks[i].count);
    float sum = 0;
    const auto add = [&, factor = *unscale](float gradient) {
      const float clipped = kernels::clamp_finite(gradient * factor, clip_value);
      sum += clipped * clipped;
    };
#pragma unroll 4
    for (unsigned pack = lane; pack < count / Wide::width; pack += warp_threads) {
      for (const float gradient : Packs<Wide>(values)[pack]) add(gradient);
    }
    if (lane < count % Wide::width) add(values[count - 1 - lane]);
    sum = warp_sum(sum);
    if (lane == 0) squares[chunks[i].number] = sum;
  });
}

void lower(const graph::CheckGradients& op, LoweringContext& context) {
  const float* unscale = context.in[3].as();
  const float* loss = context.in[1].as();
  const float* has_targets = context.in[2].as();
  const float clip_norm = op.clip_norm;
  auto* status = context.out[0].as<graph::GradientStatus>();
  sum_strips<1, Single>(
      context, {nullptr, {{context.in[0].elements(), 1}}}, AddSquares{context.in[0].as<double>()},
      [=] __device__(unsigned /*channel*/, const std::array<double, 1>& totals) {
        *status = kernels::make_gradient_status(totals[0], clip_norm, *loss, *has_targets != 0, *unscale);
      });
}

void lower(const graph::OptimizerStep& op, LoweringContext& context) {
  if (op.kind == kernels::Optimizer::rmsprop) return step_all<kernels::RmsPropRule>(op, context);
  op.kind == kernels::Optimizer::sgd ? step_all<kernels::SgdRule>(op, context)
                                     : step_all<kernels::AdamRule>(op, context);
}

void lower(const graph::UpdateEma& /*op*/, LoweringContext& context) {
  with_pack_of<float>(context.in[0].elements(), [&](auto pack) { update_ema(pack, context); });
}

}  // namespace trainer::cuda
