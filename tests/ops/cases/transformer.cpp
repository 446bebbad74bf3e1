#include "ops/cases/case.hpp"
#include "support/checks.hpp"

namespace trainer::test {
namespace {

using namespace graph;

struct AttentionSizes {
  int64_t samples, queries, heads, key_heads, head_size;
  int64_t cached = 0;  ///< Keys before the first query. As many lie after the last.
};

/// `run` is the length of the first sample's segments. Later samples have longer ones, and end in padding.
Input segments_of(int64_t samples, int64_t keys, int64_t run) {
  Input segments{{{{samples, keys}, DType::i64}}};
  for (int64_t sample = 0; sample < samples; ++sample) {
    for (int64_t key = 0; key < keys; ++key) {
      const int64_t segment = key >= keys - 3 * sample ? 0 : 1 + key / (run + sample);
      segments.tensor.values.push_back(static_cast<double>(segment));
    }
  }
  return segments;
}

Case attention(const Attention& op, const AttentionSizes& sizes, int64_t run) {
  const int64_t keys = sizes.queries + 2 * sizes.cached;
  const Shape key_shape{sizes.samples, keys, sizes.key_heads, sizes.head_size};
  Inputs inputs{uniform({sizes.samples, sizes.queries, sizes.heads, sizes.head_size}, -2, 2),
                uniform(key_shape), uniform(key_shape), segments_of(sizes.samples, keys, run),
                given({static_cast<double>(sizes.cached)}, DType::i64)};
  if (op.dropout.p > 0) inputs.push_back(given({7, 11}, DType::i64));
  Case entry = one_op("attention", op, inputs, 3);
  entry.rounds_once = false;
  return entry;
}

/// Targets of 3 are ignored, and `low` may make them all so.
Case token_loss(const LinearCrossEntropy& op, int64_t rows, int64_t classes, int64_t width, int64_t high,
                int64_t low = 0) {
  Case entry = one_op("linear_cross_entropy", op,
                      {uniform({rows, width}), uniform({classes, width}),
                       uniform({rows}, static_cast<double>(low), static_cast<double>(high), DType::i32)},
                      2);
  entry.rounds_once = false;
  return entry;
}

Case tied_logits() {
  const Input no_weight{{{{4, 2}}, Numbers(8)}};
  return one_op("equal logits", LinearCrossEntropy{.ignore_index = -100},
                {uniform({3, 2}), no_weight, given({0, 2, 0}, DType::i32)});
}

Case append_to_cache(double offset) {
  return one_op("append_to_cache", AppendToCache{},
                {uniform({2, 9, 3, 4}), uniform({2, 3, 3, 4}), given({offset}, DType::i64)});
}

}  // namespace

Cases transformer_cases() {
  const Dropout dropout{0.25F, 5, 3};
  return {
      attention({0.5F}, {1, 1, 1, 1, 1}, 1),
      attention({0.25F}, {3, 37, 2, 2, 20}, 100),
      attention({0.125F, true}, {2, 70, 6, 2, 16}, 100),
      attention({0.125F, true}, {2, 101, 2, 1, 8}, 23),
      attention({0.125F}, {1, 67, 1, 1, 72}, 40),
      attention({1, true}, {1, 290, 1, 1, 4}, 1000),
      attention({0.25F, true, dropout}, {2, 51, 2, 1, 5}, 30),
      attention({0.25F, false, dropout}, {1, 261, 1, 1, 2}, 1000),
      attention({0.25F, true}, {1, 1, 4, 2, 16, 35}, 1000),
      attention({0.25F, true}, {2, 5, 2, 2, 16, 7}, 1000),
      one_op("rotary", Rotary{}, {uniform({2, 5, 3, 16}), uniform({2, 5, 1, 8}), uniform({2, 5, 1, 8})}, 1),
      one_op("rotary", Rotary{}, {uniform({3, 2, 1, 6}), uniform({3, 2, 1, 3}), uniform({3, 2, 1, 3})}, 1),
      append_to_cache(4),
      append_to_cache(8),
      token_loss({.ignore_index = 3}, 1, 2, 1, 2),
      token_loss({.ignore_index = 3}, 9, 1001, 24, 1001),
      token_loss({.label_smoothing = 0.125F, .ignore_index = 3, .chunk_rows = 8}, 45, 7, 17, 7),
      token_loss({.ignore_index = 3}, 4, 7, 5, 4, 3),
      token_loss({.ignore_index = 3, .chunk_rows = 128}, 300, 5, 3, 5),
      tied_logits(),
  };
}

}  // namespace trainer::test
