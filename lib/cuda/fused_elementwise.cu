#include "cuda/launch.cuh"
#include "cuda/lowering.hpp"
#include "cuda/offsets.cuh"

// One kernel runs any chain. All threads take the same branches, and the running value stays in registers.
namespace trainer::cuda {
namespace {

using ChainStep = graph::FusedElementwise::Step;

/// Calls visit(pack) with a pack of a dtype that is known only when the kernel runs.
template <unsigned width, class Visit>
__device__ void with_pack_on_device(DType dtype, const Visit& visit) {
  if (dtype == DType::f32) {
    visit(Pack<float, width>{});
  } else if (dtype == DType::bf16) {
    visit(Pack<__nv_bfloat16, width>{});
  } else {
    visit(Pack<__half, width>{});
  }
}

struct ChainInput {
  void* data;
  DType dtype;
  bool is_broadcast;
  Offsets offsets;

  template <unsigned width>
  __device__ Lanes<width> load(unsigned index) const {
    if (is_broadcast) index = offsets(index);
    Lanes<width> lanes;
    with_pack_on_device<width>(dtype, [&]<class P>(P /*pack*/) { lanes = Packs<P>(data)[index]; });
    return lanes;
  }
};

struct ChainLink {
  ChainStep step;
  void* output;  ///< Null unless the result is stored.
};

__device__ float apply_step(const ChainStep& step, float running, float other) {
  const float first = step.swaps ? other : running;
  const float second = step.swaps ? running : other;
  switch (step.form) {
    case ChainStep::Form::unary: return kernels::unary_value(step.unary.kind, step.unary.parameter, first);
    case ChainStep::Form::unary_grad:
      return first * kernels::unary_derivative(step.unary.kind, step.unary.parameter, second);
    case ChainStep::Form::binary: return kernels::binary_value(step.binary.kind, first, second);
    case ChainStep::Form::cast: break;
  }
  return first;
}

template <unsigned width>
struct RunChain {
  const ChainInput* inputs;
  const ChainLink* links;
  unsigned length;

  __device__ void operator()(unsigned index) const {
    const ChainInput* input = inputs;
    Lanes<width> running = input->load<width>(index);
    for (unsigned number = 0; number < length; ++number) {
      const ChainLink link = links[number];
      const Lanes<width> other = link.step.has_other() ? (++input)->load<width>(index) : running;
      running = each_lane([&](float a, float b) { return apply_step(link.step, a, b); }, running, other);
      with_pack_on_device<width>(link.step.dtype, [&]<class P>(P /*pack*/) {
        for (float& lane : running) lane = static_cast<float>(static_cast<typename P::Element>(lane));
        if (link.output != nullptr) Packs<P>(link.output).store(index, running);
      });
    }
  }
};

template <unsigned width>
void run_chain(const graph::FusedElementwise& op, LoweringContext& context) {
  using P = Pack<float, width>;
  const Operand& result = context.out[0];
  std::vector<ChainInput> inputs;
  for (const Operand& input : context.in) {
    const bool is_broadcast = input.type.shape != result.type.shape;
    inputs.push_back({input.data, input.type.dtype, is_broadcast, {in_packs<P>(result), in_packs<P>(input)}});
  }
  std::vector<ChainLink> links;
  links.reserve(op.steps.size());
  auto kept = context.out.begin();
  for (const ChainStep& step : op.steps) links.push_back({step, step.is_kept ? (++kept)->data : nullptr});
  links.back().output = result.data;
  for_each_item(context, result.elements() / width,
                RunChain<width>{context.constant(inputs), context.constant(links),
                                static_cast<unsigned>(links.size())});
}

}  // namespace

void lower(const graph::FusedElementwise& op, LoweringContext& context) {
  constexpr unsigned wide = 4;
  const auto fills_packs = [](const Operand& input) { return input.columns() % wide == 0; };
  std::ranges::all_of(context.in, fills_packs) ? run_chain<wide>(op, context) : run_chain<1>(op, context);
}

}  // namespace trainer::cuda
