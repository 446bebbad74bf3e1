#pragma once

#include "graph/ops/elementwise.hpp"

namespace trainer::graph {

/// (queries, keys, values, segments, offset[, position]): softmax(scale q k') v, without ever storing the
/// scores.
///
/// Queries are N x L x heads x D, and keys and values N x S x key heads x D. Consecutive heads share a key
/// head. A query sees the keys of its own segment, which keeps padding and packed samples apart. `segments`
/// is N x S, and query i stands at key `offset` + i. Both are i64. `position` is that of a Dropout, and is
/// there only if p is above 0. The second output is the log of each softmax's sum, as N x heads x L.
struct Attention {
  static constexpr std::string_view name = "attention";
  static constexpr int64_t max_head_size = 256;
  float scale = 1;
  bool is_causal = false;
  Dropout dropout;  ///< Its numbers go to a sample's heads x L x S weights, in that order.

  Types infer(const Types& in) const;
  Values decompose(const Values& in) const;
  void gradient(Backward& b) const;
};

/// (dy, y, log sums, the forward inputs...): the gradients of the queries, keys and values.
struct AttentionGrad {
  static constexpr std::string_view name = "attention_grad";
  static constexpr size_t first_forward_input = 3;
  Attention forward;

  static Types infer(const Types& in) { return {in[3], in[4], in[5]}; }
  Values decompose(const Values& in) const;
};

/// (x, cos, sin): rotary position embedding. Element i of a head turns with element i + D/2. x is
/// N x L x heads x D, and the others are N x L x 1 x D/2, in fp32.
struct Rotary {
  static constexpr std::string_view name = "rotary";
  static constexpr bool overwrites_input = true;
  float direction = 1;  ///< -1 turns back.

  static Types infer(const Types& in);
  Values decompose(const Values& in) const;
  void gradient(Backward& b) const;
};

/// (cache, values, offset): copies N x L x ... values into an N x S x ... variable, from the i64 position
/// `offset` on. Later nodes that read `cache` see them. Nothing is written past its end.
struct AppendToCache {
  static constexpr std::string_view name = "append_to_cache";

  static Types infer(const Types& in);
  static Writes writes(size_t /*input_count*/) { return {.inputs = {0}}; }
};

}  // namespace trainer::graph
