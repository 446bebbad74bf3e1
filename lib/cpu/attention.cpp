#include <algorithm>
#include <atomic>
#include <cmath>

#include "cpu/lowering.hpp"
#include "cpu/multiplier.hpp"
#include "cpu/parallel.hpp"
#include "cpu/softmax_row.hpp"

// Attention goes a tile of scores at a time. The forward pass keeps a running maximum and sum for each query,
// and the backward pass computes the scores again.
namespace trainer::cpu {
namespace {

constexpr int64_t tile_queries = 48;
constexpr int64_t tile_keys = 256;
constexpr auto accumulate = Multiplier::Mode::accumulate;

struct AttentionMemory {
  std::array<float, tile_queries * tile_keys> weights;
  std::array<float, tile_queries * tile_keys> slopes;
  std::array<float, tile_keys> kept;
};

/// One head of one sample, as a matrix.
MatrixView head_of(const Operand& tensor, int64_t sample, int64_t head) {
  const Shape& shape = tensor.type.shape;
  return {tensor.as() + (sample * shape[1] * shape[2] + head) * shape[3], shape[1], shape[3],
          shape[2] * shape[3]};
}

void fill_with_zeros(const MatrixView& matrix) {
  for (int64_t row = 0; row < matrix.rows; ++row) std::fill_n(matrix.row(row), matrix.columns, 0.0F);
}

/// What both passes know of one head of one sample.
class AttentionHead {
 public:
  /// `in` starts with the queries.
  AttentionHead(const graph::Attention& op, const Operand* in, int64_t sample, int64_t head)
      : queries(head_of(in[0], sample, head)),
        keys(head_of(in[1], sample, head * in[1].type.shape[2] / in[0].type.shape[2])),
        values(head_of(in[2], sample, head * in[1].type.shape[2] / in[0].type.shape[2])),
        op_(op),
        head_(head),
        segments_(in[3].as<int64_t>() + sample * keys.rows),
        offset_(std::clamp<int64_t>(*in[4].as<int64_t>(), 0, keys.rows - queries.rows)) {
    if (drops()) random_key_ = op.dropout.key(in[5].as<int64_t>(), sample);
  }

  bool drops() const { return op_.dropout.p > 0; }

  /// No query of the range sees a key outside the result.
  Range keys_seen_by(Range range) const {
    const int64_t* own = segments_ + offset_ + range.first;
    const auto [low, high] = std::minmax_element(own, own + range.count);
    const auto is_far = [low = *low, high = *high](int64_t segment) {
      return segment < low || segment > high;
    };
    int64_t first = 0;
    int64_t end = op_.is_causal ? offset_ + range.end() : keys.rows;
    while (is_far(segments_[first])) ++first;
    while (is_far(segments_[end - 1])) --end;
    return {first, end - first};
  }

  /// Scales one query's products, and gives the keys that it does not see minus infinity.
  void mask(int64_t query, Range range, float* scores) const {
    const int64_t own = segments_[offset_ + query];
    const int64_t count =
        op_.is_causal ? std::clamp<int64_t>(offset_ + query + 1 - range.first, 0, range.count) : range.count;
    for_each_lane(count, [&, segments = segments_ + range.first, scale = op_.scale](int64_t j) {
      scores[j] = segments[j] == own ? scores[j] * scale : -INFINITY;
    });
    std::fill(scores + count, scores + range.count, -INFINITY);
  }

  /// The factors by which dropout multiplies one query's weights.
  void draw(int64_t query, Range range, float* kept) const {
    const int64_t first = (head_ * queries.rows + query) * keys.rows + range.first;
    const int64_t skipped = first % kernels::words_per_block;
    std::array<uint32_t, tile_keys + int64_t{2} * kernels::words_per_block> words;
    for (int64_t at = 0; at < skipped + range.count; at += kernels::words_per_block) {
      const auto block =
          kernels::random_block(random_key_, static_cast<uint32_t>((first + at) / kernels::words_per_block));
      std::copy(block.begin(), block.end(), &words[at]);
    }
    for_each_lane(range.count, [&, p = op_.dropout.p, gain = op_.dropout.gain()](int64_t j) {
      kept[j] = kernels::to_uniform(words[skipped + j]) < p ? 0 : gain;
    });
  }

  const MatrixView queries;
  const MatrixView keys;
  const MatrixView values;

 private:
  const graph::Attention& op_;
  int64_t head_;
  const int64_t* segments_;
  int64_t offset_;
  kernels::RandomKey random_key_;
};

/// One thread's tools.
struct AttentionWorker {
  const Multiplier& multiplier;
  int thread;
  AttentionMemory& memory;

  void multiply(MatrixView a, MatrixView b, MatrixView c,
                Multiplier::Mode mode = Multiplier::Mode::overwrite) const {
    multiplier.on_thread(thread, a, b, c, mode);
  }

  void forward(const AttentionHead& head, Range rows, MatrixView y, float* log_sums) const {
    std::array<float, tile_queries> largest;
    std::array<double, tile_queries> sums{};
    largest.fill(std::numeric_limits<float>::lowest());
    fill_with_zeros(y);
    for_each_block(head.keys_seen_by(rows), tile_keys, [&](Range keys) {
      const MatrixView weights{memory.weights.data(), rows.count, keys.count, tile_keys};
      multiply(head.queries.with_rows(rows), head.keys.with_rows(keys).transposed(), weights);
      for (int64_t i = 0; i < rows.count; ++i) {
        float* row = weights.row(i);
        head.mask(rows.first + i, keys, row);
        const float top = largest_of(row, keys.count, largest[i]);
        const float shrink = vector_exp(std::exchange(largest[i], top) - top);
        for_each_lane(keys.count, [&](int64_t j) { row[j] = vector_exp(row[j] - top); });
        sums[i] = sums[i] * shrink + sum_of_lanes(keys.count, [&](int64_t j) { return row[j]; });
        for_each_lane(y.columns, [&, result = y.row(i)](int64_t d) { result[d] *= shrink; });
        if (!head.drops()) continue;
        head.draw(rows.first + i, keys, memory.kept.data());
        for_each_lane(keys.count, [&, kept = memory.kept.data()](int64_t j) { row[j] *= kept[j]; });
      }
      multiply(weights, head.values.with_rows(keys), y, accumulate);
    });
    for (int64_t i = 0; i < rows.count; ++i) {
      for_each_lane(y.columns, [result = y.row(i), inverse = static_cast<float>(1 / sums[i])](int64_t d) {
        result[d] *= inverse;
      });
      log_sums[i] = static_cast<float>(largest[i] + std::log(sums[i]));
    }
  }

  struct Gradients {
    MatrixView queries;
    MatrixView keys;
    MatrixView values;
  };

  /// Adds to the gradients.
  void backward(const AttentionHead& head, float scale, Range rows, MatrixView dy, MatrixView y,
                const float* log_sums, const Gradients& gradients) const {
    std::array<float, tile_queries> means;
    for (int64_t i = 0; i < rows.count; ++i)
      means[i] = static_cast<float>(
          sum_of_lanes(y.columns, [a = dy.row(i), b = y.row(i)](int64_t d) { return a[d] * b[d]; }));
    float* const kept = memory.kept.data();
    memory.kept.fill(1);
    for_each_block(head.keys_seen_by(rows), tile_keys, [&](Range keys) {
      const MatrixView weights{memory.weights.data(), rows.count, keys.count, tile_keys};
      const MatrixView slopes{memory.slopes.data(), rows.count, keys.count, tile_keys};
      multiply(head.queries.with_rows(rows), head.keys.with_rows(keys).transposed(), weights);
      multiply(dy, head.values.with_rows(keys).transposed(), slopes);
      for (int64_t i = 0; i < rows.count; ++i) {
        head.mask(rows.first + i, keys, weights.row(i));
        if (head.drops()) head.draw(rows.first + i, keys, kept);
        for_each_lane(keys.count, [=, row = weights.row(i), slope = slopes.row(i), log_sum = log_sums[i],
                                   mean = means[i]](int64_t j) {
          const float weight = vector_exp(row[j] - log_sum);
          slope[j] = weight * (slope[j] * kept[j] - mean) * scale;
          row[j] = weight * kept[j];
        });
      }
      multiply(slopes, head.keys.with_rows(keys), gradients.queries.with_rows(rows), accumulate);
      multiply(slopes.transposed(), head.queries.with_rows(rows), gradients.keys.with_rows(keys), accumulate);
      multiply(weights.transposed(), dy, gradients.values.with_rows(keys), accumulate);
    });
  }
};

/// Hands out tasks of unequal cost, whose results do not depend on the thread that runs them.
class AttentionWorkers {
 public:
  explicit AttentionWorkers(LoweringContext& context)
      : multiplier_(context), memory_(context.scratch(thread_count() * sizeof(AttentionMemory))) {}

  template <class Body>
  void run(int64_t tasks, int64_t work, const Body& body) const {
    std::atomic<int64_t> next = 0;
    const int threads = part_count(tasks, work);
    for_each_part(threads, threads, [&](int thread, int64_t /*begin*/, int64_t /*end*/) {
      const AttentionWorker worker{multiplier_, thread, memory_.as<AttentionMemory>()[thread]};
      for (int64_t task = next++; task < tasks; task = next++) body(worker, task);
    });
  }

 private:
  Multiplier multiplier_;
  Operand memory_;
};

void sum_over_groups(const Operand& by_head, const Operand& result) {
  const int64_t width = result.type.columns();
  const int64_t group = by_head.type.rows() / result.type.rows();
  for_each_item(result.type.rows(), group * width, [=, from = by_head.as(), to = result.as()](int64_t row) {
    std::copy_n(from + row * group * width, width, to + row * width);
    for (int64_t head = 1; head < group; ++head)
      for_each_lane(width, [&](int64_t d) { to[row * width + d] += from[(row * group + head) * width + d]; });
  });
}

}  // namespace

Kernel lower(const graph::Attention& op, LoweringContext& context) {
  return [op, in = context.in, out = context.out, workers = AttentionWorkers(context)] {
    const Shape& shape = in[0].type.shape;
    const int64_t length = shape[1];
    const int64_t heads = shape[2];
    const int64_t tiles = ceil_div(length, tile_queries);
    const int64_t work = std::min(length, tile_queries) * in[1].type.shape[1] * 8;
    workers.run(shape[0] * heads * tiles, work, [&](const AttentionWorker& worker, int64_t task) {
      const int64_t head = task / tiles;
      // Under a causal mask the last tiles cost the most, so they go first.
      const int64_t first = (tiles - 1 - task % tiles) * tile_queries;
      const Range rows{first, std::min(tile_queries, length - first)};
      worker.forward({op, in.data(), head / heads, head % heads}, rows,
                     head_of(out[0], head / heads, head % heads).with_rows(rows),
                     out[1].as() + head * length + first);
    });
  };
}

// Each query head writes gradients of its own for the keys and values, so that heads which share them can run
// side by side.
Kernel lower(const graph::AttentionGrad& op, LoweringContext& context) {
  TensorType by_head = context.out[1].type;
  by_head.shape[2] = context.out[0].type.shape[2];
  const bool is_grouped = by_head != context.out[1].type;
  std::vector<Operand> targets = context.out;
  if (is_grouped) targets = {context.out[0], context.scratch(by_head), context.scratch(by_head)};
  return [op, is_grouped, targets, in = context.in, out = context.out, workers = AttentionWorkers(context)] {
    const Shape& shape = in[0].type.shape;
    const int64_t length = shape[1];
    const int64_t heads = shape[2];
    workers.run(
        shape[0] * heads, length * out[1].type.shape[1] * 16,
        [&](const AttentionWorker& worker, int64_t task) {
          const auto own = [&](const Operand& tensor) { return head_of(tensor, task / heads, task % heads); };
          const AttentionHead head(op.forward, &in[op.first_forward_input], task / heads, task % heads);
          for (const Operand& target : targets) fill_with_zeros(own(target));
          for_each_block({0, length}, tile_queries, [&](Range rows) {
            worker.backward(head, op.forward.scale, rows, own(in[0]).with_rows(rows),
                            own(in[1]).with_rows(rows), in[2].as() + task * length + rows.first,
                            {own(targets[0]), own(targets[1]), own(targets[2])});
          });
        });
    for (size_t i = 1; is_grouped && i < out.size(); ++i) sum_over_groups(targets[i], out[i]);
  };
}

}  // namespace trainer::cpu
