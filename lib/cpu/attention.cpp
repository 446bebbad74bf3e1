#include <algorithm>
#include <atomic>
#include <cmath>

#include "cpu/lowering.hpp"
#include "cpu/multiplier.hpp"
#include "cpu/parallel.hpp"
#include "kernels/exponential.hpp"

// Attention goes a tile of scores at a time. The forward pass keeps a running maximum and sum for each query,
// and the backward pass computes the scores again. A tile has a row for each key and a column for each query.
// That way the keys and values are multiplied where they lie, and a softmax sums whole vectors.
namespace trainer::cpu {
namespace {

constexpr int64_t tile_queries = 32;
constexpr int64_t tile_keys = 192;
constexpr auto accumulate = Multiplier::Mode::accumulate;
static_assert(graph::Attention::max_head_size <= Multiplier::max_tile_side);

using PerQuery = std::array<float, tile_queries>;

/// Memory for a matrix with a column for each query.
template <int64_t max_rows>
struct alignas(64) QueryTile {
  std::array<float, max_rows * tile_queries> values;

  MatrixView view(int64_t rows, int64_t queries) { return {values.data(), rows, queries, tile_queries}; }
};

struct AttentionMemory {
  QueryTile<graph::Attention::max_head_size> queries, dy, result;
  QueryTile<tile_keys> weights, slopes, kept;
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

  /// Scales the products, and gives minus infinity to those of a query with a key that it does not see.
  void mask(Range own_queries, Range own_keys, MatrixView scores) const {
    const int64_t first = offset_ + own_queries.first;
    const int64_t* own = segments_ + first;
    const bool is_one_segment = std::count(own, own + scores.columns, *own) == scores.columns;
    for (int64_t key = own_keys.first; key < own_keys.end(); ++key) {
      float* row = scores.row(key - own_keys.first);
      const int64_t earlier = op_.is_causal ? key - first : 0;
      if (is_one_segment && segments_[key] == *own && earlier <= 0) {
        for_each_lane(scores.columns, [row, scale = op_.scale](int64_t i) { row[i] *= scale; });
        continue;
      }
      for_each_lane(scores.columns, [=, segment = segments_[key], scale = op_.scale](int64_t i) {
        const float scaled = row[i] * scale;
        const float if_near = own[i] == segment ? scaled : -INFINITY;
        row[i] = i < earlier ? -INFINITY : if_near;
      });
    }
  }

  /// The factors by which dropout multiplies the weights.
  void draw(Range own_queries, Range own_keys, MatrixView kept) const {
    std::array<uint32_t, tile_keys + int64_t{2} * kernels::words_per_block> words;
    const float gain = op_.dropout.gain();
    for (int64_t i = 0; i < own_queries.count; ++i) {
      const int64_t first = (head_ * queries.rows + own_queries.first + i) * keys.rows + own_keys.first;
      const int64_t skipped = first % kernels::words_per_block;
      for (int64_t at = 0; at < skipped + own_keys.count; at += kernels::words_per_block) {
        const auto block = kernels::random_block(
            random_key_, static_cast<uint32_t>((first + at) / kernels::words_per_block));
        std::copy(block.begin(), block.end(), &words[at]);
      }
      for_each_lane(own_keys.count, [&, p = op_.dropout.p](int64_t j) {
        kept.row(j)[i] = kernels::to_uniform(words[skipped + j]) < p ? 0 : gain;
      });
    }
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

/// Calls visit(query, element of each matrix...) on each element of matrices with a column for each query.
template <class Visit, class... More>
void for_each_score(const Visit& visit, const MatrixView& tile, const More&... more) {
  const auto visit_rows = [&](auto queries) {
    for (int64_t row = 0; row < tile.rows; ++row)
      for_each_lane(queries, [&](int64_t i) {
        visit(i, tile.data[row * tile_queries + i], more.data[row * tile_queries + i]...);
      });
  };
  // With a constant count, each query's running values stay in registers.
  tile.columns == tile_queries ? visit_rows(std::integral_constant<int64_t, tile_queries>())
                               : visit_rows(tile.columns);
}

/// One thread's tools.
struct AttentionWorker {
  const Multiplier& multiplier;
  AttentionMemory& memory;

  template <class Tile>
  MatrixView transposed_into(Tile& tile, MatrixView matrix) const {
    const MatrixView view = tile.view(matrix.columns, matrix.rows);
    multiplier.transpose_tile(matrix, view);
    return view;
  }

  MatrixView scores(const AttentionHead& head, Range rows, Range keys, MatrixView queries) const {
    const MatrixView tile = memory.weights.view(keys.count, rows.count);
    multiplier.multiply_tiles(head.keys.with_rows(keys), queries, tile);
    head.mask(rows, keys, tile);
    return tile;
  }

  void forward(const AttentionHead& head, Range rows, MatrixView y, float* log_sums) const {
    const MatrixView queries = transposed_into(memory.queries, head.queries.with_rows(rows));
    const MatrixView result = memory.result.view(y.columns, rows.count);
    const Range seen = head.keys_seen_by(rows);
    PerQuery largest;
    PerQuery sums{};
    largest.fill(std::numeric_limits<float>::lowest());
    for_each_block(seen, tile_keys, [&](Range keys) {
      const MatrixView weights = scores(head, rows, keys, queries);
      PerQuery top = largest;
      for_each_score([&](int64_t i, float score) { top[i] = score > top[i] ? score : top[i]; }, weights);
      PerQuery added{};
      for_each_score(
          [&](int64_t i, float& score) { added[i] += score = kernels::bounded_exp(score - top[i]); },
          weights);
      PerQuery shrink;
      for_each_lane(tile_queries, [&](int64_t i) {
        shrink[i] = kernels::bounded_exp(std::exchange(largest[i], top[i]) - top[i]);
        sums[i] = sums[i] * shrink[i] + added[i];
      });
      if (head.drops()) {
        const MatrixView kept = memory.kept.view(keys.count, rows.count);
        head.draw(rows, keys, kept);
        for_each_score([](int64_t /*query*/, float& weight, float factor) { weight *= factor; }, weights,
                       kept);
      }
      const bool is_first = keys.first == seen.first;
      if (!is_first) for_each_score([&](int64_t i, float& sum) { sum *= shrink[i]; }, result);
      multiplier.multiply_tiles(head.values.with_rows(keys).transposed(), weights, result,
                                is_first ? Multiplier::Mode::overwrite : accumulate);
    });
    for (int64_t i = 0; i < rows.count; ++i) {
      log_sums[i] = largest[i] + std::log(sums[i]);
      sums[i] = 1 / sums[i];
    }
    for_each_score([&](int64_t i, float& sum) { sum *= sums[i]; }, result);
    multiplier.transpose_tile(result, y);
  }

  struct Gradients {
    MatrixView queries;
    MatrixView keys;
    MatrixView values;
  };

  /// Writes the gradient of these queries, and adds to those of the keys and values.
  void backward(const AttentionHead& head, float scale, Range rows, MatrixView dy, MatrixView y,
                const float* all_log_sums, const Gradients& gradients) const {
    PerQuery means{};
    PerQuery log_sums{};
    for (int64_t i = 0; i < rows.count; ++i) {
      means[i] = sum_of_floats(y.columns, [a = dy.row(i), b = y.row(i)](int64_t d) { return a[d] * b[d]; });
      log_sums[i] = all_log_sums[i];
    }
    const MatrixView queries = transposed_into(memory.queries, head.queries.with_rows(rows));
    const MatrixView dy_by_query = transposed_into(memory.dy, dy);
    const MatrixView result = memory.result.view(y.columns, rows.count);
    const Range seen = head.keys_seen_by(rows);
    for_each_block(seen, tile_keys, [&](Range keys) {
      const MatrixView weights = scores(head, rows, keys, queries);
      const MatrixView slopes = memory.slopes.view(keys.count, rows.count);
      multiplier.multiply_tiles(head.values.with_rows(keys), dy_by_query, slopes);
      const auto through_softmax = [&](int64_t i, float& score, float& slope, auto... factor) {
        const float weight = kernels::bounded_exp(score - log_sums[i]);
        slope = weight * ((slope * ... * factor) - means[i]) * scale;
        score = (weight * ... * factor);
      };
      if (head.drops()) {
        const MatrixView kept = memory.kept.view(keys.count, rows.count);
        head.draw(rows, keys, kept);
        for_each_score(through_softmax, weights, slopes, kept);
      } else {
        for_each_score(through_softmax, weights, slopes);
      }
      multiplier.multiply_tiles(head.keys.with_rows(keys).transposed(), slopes, result,
                                keys.first == seen.first ? Multiplier::Mode::overwrite : accumulate);
      multiplier.multiply_tiles(slopes, head.queries.with_rows(rows), gradients.keys.with_rows(keys),
                                accumulate);
      multiplier.multiply_tiles(weights, dy, gradients.values.with_rows(keys), accumulate);
    });
    multiplier.transpose_tile(result, gradients.queries.with_rows(rows));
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
      const AttentionWorker worker{multiplier_, memory_.as<AttentionMemory>()[thread]};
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
          for (const size_t i : {1, 2}) fill_with_zeros(own(targets[i]));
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
