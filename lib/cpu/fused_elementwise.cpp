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

/// The rounding that follows every step does a cast's work.
void cast_loop(const StepArguments& on) {
  if (on.result != on.first) std::copy_n(on.first, on.count, on.result);
}

StepLoop loop_of(const ChainStep& step) {
  if (step.form == ChainStep::Form::cast) return cast_loop;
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

/// Calls visit(T{}) with the type of a half precision.
template <class Visit>
void with_half(DType dtype, const Visit& visit) {
  dtype == DType::bf16 ? visit(Bfloat16{}) : visit(Float16{});
}

template <class Half>
void widen_elements(const Half* from, int64_t count, float* to) {
  for_each_element_here(count, [=](int64_t i) { to[i] = static_cast<float>(from[i]); });
}

void widen_elements(const float* from, int64_t count, float* to) { std::copy_n(from, count, to); }

/// An input of a chain.
class TileSource {
 public:
  TileSource(const Operand& input, const TensorType& whole)
      : input_(input), is_whole_(input.type.shape == whole.shape), loop_(whole, {input.type}) {}

  /// Its values at these elements of the result. They are written to `buffer` if they must be broadcast or
  /// widened.
  const float* read(Range elements, float* buffer) const {
    if (is_half(input_.type.dtype)) {
      with_half(input_.type.dtype,
                [&]<class Half>(Half /*half*/) { gather(input_.as<Half>(), elements, buffer); });
      return buffer;
    }
    if (is_whole_) return input_.as() + elements.first;
    gather(input_.as(), elements, buffer);
    return buffer;
  }

 private:
  template <class T>
  void gather(const T* values, Range elements, float* buffer) const {
    loop_.for_each_run(elements.first, elements.end(),
                       [&](int64_t first, const auto& offsets, int64_t length) {
                         float* const to = buffer + (first - elements.first);
                         if (loop_.inner_strides()[0] != 0)
                           return widen_elements(values + offsets[0], length, to);
                         std::fill_n(to, length, static_cast<float>(values[offsets[0]]));
                       });
  }

  Operand input_;
  bool is_whole_;
  StridedLoop<1> loop_;
};

/// Rounds a tile in place, and writes its halves to `rounded`.
template <class Half>
void round_tile(float* values, int64_t count, Half* rounded) {
  for_each_element_here(count, [=](int64_t i) {
    const Half half(values[i]);
    rounded[i].bits = half.bits;
    values[i] = static_cast<float>(half);
  });
}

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
    alignas(64) std::array<std::byte, tile_size * sizeof(Float16)> discarded;
    auto source = sources_.begin();
    auto kept = out_.begin();
    const float* running = source->read(tile, own.data());
    for (size_t index = 0; index < steps_.size(); ++index) {
      const ChainStep& step = steps_[index];
      const Operand* output = step.is_kept ? &*++kept : nullptr;
      if (index + 1 == steps_.size()) output = out_.data();
      float* result = output != nullptr && !is_half(step.dtype) ? output->as() + tile.first : own.data();
      const float* other = step.has_other() ? (++source)->read(tile, broadcast.data()) : nullptr;
      if (step.swaps) std::swap(running, other);
      loops_[index]({running, other, step.unary.parameter, result, tile.count});
      if (is_half(step.dtype)) {
        with_half(step.dtype, [&]<class Half>(Half /*half*/) {
          auto* unkept = reinterpret_cast<Half*>(discarded.data());
          round_tile(result, tile.count, output != nullptr ? output->as<Half>() + tile.first : unkept);
        });
      }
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
  return ChainKernel({{ChainStep::Form::unary, op, {}, context.out[0].type.dtype}}, context);
}

Kernel lower(const graph::UnaryGrad& op, LoweringContext& context) {
  return ChainKernel({{ChainStep::Form::unary_grad, op.forward, {}, context.out[0].type.dtype}}, context);
}

}  // namespace trainer::cpu
