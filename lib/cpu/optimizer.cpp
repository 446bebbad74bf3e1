#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "cpu/lowering.hpp"
#include "cpu/parallel.hpp"
#include "kernels/elementwise.hpp"
#include "runtime/chunks.hpp"

namespace trainer::cpu {
namespace {

using runtime::Chunk;

double sum_of_clipped_squares(const float* values, int64_t count, float unscale, float limit) {
  const auto square = [](float x) { return x * x; };
  if (limit == graph::no_limit)
    return sum_of_floats(count, [&](int64_t i) { return square(values[i] * unscale); });
  return sum_of_floats(count,
                       [&](int64_t i) { return square(kernels::clamp_finite(values[i] * unscale, limit)); });
}

/// Gives each thread a part of every large tensor: the part that is most likely to be in its cache already.
class ChunksByThread {
 public:
  explicit ChunksByThread(std::vector<graph::Segment> segments) : segments_(std::move(segments)) {
    int64_t all_chunks = 0;
    for (const graph::Segment& segment : segments_) all_chunks += runtime::count_chunks(segment);
    by_thread_.resize(part_count(all_chunks, Chunk::max_count));
    const int64_t parts = std::ssize(by_thread_);
    int64_t turn = 0;
    for (size_t segment = 0; segment < segments_.size(); ++segment) {
      const int64_t chunks = runtime::count_chunks(segments_[segment]);
      const int64_t runs = std::min(chunks, parts);
      for (int64_t run = 0; run < runs; ++run)
        by_thread_[runs == parts ? run : turn++ % parts].push_back(
            {segment, chunks * run / runs, chunks * (run + 1) / runs});
    }
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    const auto parts = static_cast<int>(by_thread_.size());
    for_each_part(parts, parts, [this, visit](int part, int64_t /*begin*/, int64_t /*end*/) {
      for (const Run& run : by_thread_[part]) {
        for (int64_t index = run.begin; index < run.end; ++index)
          visit(runtime::chunk_at(segments_, run.segment, index));
      }
    });
  }

 private:
  /// Neighbouring chunks. A list of all chunks would make planning a large model slow.
  struct Run {
    size_t segment;
    int64_t begin;
    int64_t end;
  };

  std::vector<graph::Segment> segments_;
  std::vector<std::vector<Run>> by_thread_;
};

struct Buffers {
  float* weights;
  const float* gradients;
  const int64_t* counters;
  std::array<float*, 3> state;
  double lr_factor;
  float clip_value;
  graph::GradientStatus status;
};

void step_chunk(kernels::Optimizer kind, const graph::Segment& segment, const Chunk& chunk,
                const Buffers& buffers) {
  const kernels::Hyperparameters& settings = segment.settings;
  const int64_t at = segment.gradient_offset + chunk.first;
  const auto run = [&](const auto rule, auto*... state) {
    const float* gradients = buffers.gradients + at;
    float* weights = buffers.weights + segment.weight_offset + chunk.first;
    const float limit = buffers.clip_value;
    const graph::GradientStatus status = buffers.status;
    const bool maximize = settings.maximize;
    for_each_lane(chunk.count, [&](int64_t i) {
      rule.apply(status.clip(gradients[i], limit, maximize), weights[i], state[at + i]...);
    });
  };
  const double lr = settings.lr * buffers.lr_factor;
  const auto step = static_cast<double>(buffers.counters[segment.counter_offset]);
  const auto apply = [&]<class Rule>(const Rule& rule) {
    kernels::with_slots<Rule>(
        settings, [&]<size_t... slot>(std::index_sequence<slot...> /*slots*/) {
          run(rule, buffers.state[slot]...);
        });
  };
  if (kind == kernels::Optimizer::sgd) return apply(kernels::SgdRule(settings, lr, step));
  if (kind == kernels::Optimizer::rmsprop) return apply(kernels::RmsPropRule(settings, lr));
  apply(kernels::AdamRule(settings, lr, step, kind == kernels::Optimizer::adamw));
}

}  // namespace

Kernel lower(const graph::SumSquares& op, LoweringContext& context) {
  return [op, chunks = ChunksByThread(op.segments), in = context.in, out = context.out[0]] {
    auto* sums = out.as<double>();
    std::fill_n(sums, op.chunks, 0.0);
    chunks.for_each([&op, sums, unscale = *in[1].as(), gradients = in[0].as()](const Chunk& chunk) {
      const float* values = gradients + op.segments[chunk.segment].gradient_offset + chunk.first;
      sums[chunk.number] = sum_of_clipped_squares(values, chunk.count, unscale, op.clip_value);
    });
  };
}

Kernel lower(const graph::CheckGradients& op, LoweringContext& context) {
  return [op, in = context.in, out = context.out[0]] {
    const auto* sums = in[0].as<double>();
    *out.as<graph::GradientStatus>() =
        kernels::make_gradient_status(std::accumulate(sums, sums + in[0].type.elements(), 0.0), op.clip_norm,
                                      *in[1].as(), *in[2].as() != 0, *in[3].as());
  };
}

Kernel lower(const graph::OptimizerStep& op, LoweringContext& context) {
  return [op, chunks = ChunksByThread(op.segments), in = context.in] {
    const graph::GradientStatus status = *in[4].as<graph::GradientStatus>();
    if (status.accepted == 0) return;
    auto* counters = in[2].as<int64_t>();
    for (const graph::Segment& segment : op.segments) ++counters[segment.counter_offset];
    Buffers buffers{in[0].as(), in[1].as(), counters, {}, *in[3].as<double>(), op.clip_value, status};
    std::transform(in.begin() + graph::OptimizerStep::first_state, in.end(), buffers.state.begin(),
                   [](const Operand& slot) { return slot.as(); });
    chunks.for_each([&op, buffers](const Chunk& chunk) {
      step_chunk(op.kind, op.segments[chunk.segment], chunk, buffers);
    });
  };
}

Kernel lower(const graph::UpdateEma& /*op*/, LoweringContext& context) {
  return [in = context.in] {
    if (in[2].as<graph::GradientStatus>()->accepted == 0) return;
    for_each_element(in[0].type.elements(),
                     [intake = *in[3].as(), average = in[0].as(), values = in[1].as()](int64_t i) {
                       average[i] = kernels::move_towards(average[i], values[i], intake);
                     });
  };
}

}  // namespace trainer::cpu
