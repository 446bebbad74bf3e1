#include <algorithm>

#include "cpu/lowering.hpp"
#include "cpu/parallel.hpp"
#include "tensor/half.hpp"
#include "tensor/strided_loop.hpp"

// Element-wise ops on floats go a tile at a time. Each step of a chain is one vector loop over the tile,
// which stays in the L1 cache from step to step. An op on its own is a chain of one.
namespace trainer::cpu {
namespace {

using ChainStep = graph::FusedElementwise::Step;

struct StepArguments {
  const float* first;
  const float* second;
  float parameter;
  float* result;
  int64_t count;
};

using StepLoop = void (*)(const StepArguments& arguments);

template <kernels::Unary kind>
void unary_loop(const StepArguments& on) {
  for_each_element_here(
      on.count, [on](int64_t i) { on.result[i] = kernels::unary_value(kind, on.parameter, on.first[i]); });
}

template <kernels::Unary kind>
void unary_gradient_loop(const StepArguments& on) {
  for_each_element_here(on.count, [on](int64_t i) {
    on.result[i] = on.first[i] * kernels::unary_derivative(kind, on.parameter, on.second[i]);
  });
}

template <kernels::Binary kind>
void binary_loop(const StepArguments& on) {
  for_each_element_here(
      on.count, [on](int64_t i) { on.result[i] = kernels::binary_value(kind, on.first[i], on.second[i]); });
}

template <class Narrow>
void rounding_loop(const StepArguments& on) {
  for_each_element_here(on.count,
                        [on](int64_t i) { on.result[i] = static_cast<float>(Narrow(on.first[i])); });
}

StepLoop loop_of(const ChainStep& step) {
  if (step.form == ChainStep::Form::cast) return rounding_loop<float>;
  if (step.form == ChainStep::Form::binary) {
    return kernels::with_constant<kernels::binary_rows>(
        step.binary.kind, []<class Kind>(Kind /*kind*/) -> StepLoop { return binary_loop<Kind::value>; });
  }
  return kernels::with_constant<kernels::unary_rows>(
      step.unary.kind, [&]<class Kind>(Kind /*kind*/) -> StepLoop {
        return step.form == ChainStep::Form::unary ? unary_loop<Kind::value>
                                                   : unary_gradient_loop<Kind::value>;
      });
}

/// An input of a chain.
class TileSource {
 public:
  TileSource(const Operand& input, const TensorType& whole)
      : input_(input), is_whole_(input.type.shape == whole.shape), loop_(whole, {input.type}) {}

  /// Its values at these elements of the result. Those of a broadcast input are written to `buffer`.
  const float* read(Range elements, float* buffer) const {
    const float* const values = input_.as();
    if (is_whole_) return values + elements.first;
    loop_.for_each_run(elements.first, elements.end(),
                       [&](int64_t first, const auto& offsets, int64_t length) {
                         float* const to = buffer + (first - elements.first);
                         loop_.inner_strides()[0] == 0 ? std::fill_n(to, length, values[offsets[0]])
                                                       : std::copy_n(values + offsets[0], length, to);
                       });
    return buffer;
  }

 private:
  Operand input_;
  bool is_whole_;
  StridedLoop<1> loop_;
};

class ChainKernel {
 public:
  ChainKernel(std::vector<ChainStep> steps, const LoweringContext& context)
      : steps_(std::move(steps)), out_(context.out) {
    for (const ChainStep& step : steps_) loops_.push_back(loop_of(step));
    for (const Operand& input : context.in) sources_.emplace_back(input, out_[0].type);
  }

  void operator()() const {
    const int64_t count = out_[0].type.elements();
    const int parts = part_count(count, std::ssize(steps_));
    on_each_thread(parts, [&](int part) {
      for_each_block(nth_part(count, cache_line, part, parts), tile_size, [this](Range tile) { run(tile); });
    });
  }

 private:
  static constexpr int64_t cache_line = 16;
  static constexpr int64_t tile_size = 1024;

  // The first output is written last, so it may be the first input's memory even if a step reads that again.
  void run(Range tile) const {
    alignas(64) std::array<float, tile_size> own;
    alignas(64) std::array<float, tile_size> broadcast;
    auto source = sources_.begin();
    auto kept = out_.begin();
    const float* running = source->read(tile, own.data());
    for (size_t index = 0; index < steps_.size(); ++index) {
      const ChainStep& step = steps_[index];
      float* result = own.data();
      if (step.is_kept) result = (++kept)->as() + tile.first;
      if (index + 1 == steps_.size()) result = out_[0].as() + tile.first;
      const float* other = step.has_other() ? (++source)->read(tile, broadcast.data()) : nullptr;
      if (step.swaps) std::swap(running, other);
      loops_[index]({running, other, step.unary.parameter, result, tile.count});
      if (step.dtype == DType::bf16) rounding_loop<Bfloat16>({result, nullptr, 0, result, tile.count});
      if (step.dtype == DType::f16) rounding_loop<Float16>({result, nullptr, 0, result, tile.count});
      running = result;
    }
  }

  std::vector<ChainStep> steps_;
  std::vector<Operand> out_;
  std::vector<StepLoop> loops_;
  std::vector<TileSource> sources_;
};

}  // namespace

Kernel lower(const graph::FusedElementwise& op, LoweringContext& context) {
  return ChainKernel(op.steps, context);
}

Kernel lower(const graph::Unary& op, LoweringContext& context) {
  return ChainKernel({{ChainStep::Form::unary, op}}, context);
}

Kernel lower(const graph::UnaryGrad& op, LoweringContext& context) {
  return ChainKernel({{ChainStep::Form::unary_grad, op.forward}}, context);
}

}  // namespace trainer::cpu
