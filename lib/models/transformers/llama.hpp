#pragma once

#include "models/transformers/family.hpp"

namespace trainer::models {

/// Llama, and the two Qwens, which differ only in their biases and in Qwen3's norm on each head.
struct Llama {
  int64_t vocabulary = 0;
  int64_t width = 0;
  int64_t inner_width = 0;
  int64_t blocks = 0;
  nn::AttentionOptions attention;
  int64_t head_size = 0;
  graph::Unary activation;
  double eps = 0;
  double deviation = 0;
  int64_t padding_row = -1;
  std::vector<float> frequencies;  ///< Of the rotary embedding.
  bool has_input_bias = false;     ///< On the queries, keys and values.
  bool has_output_bias = false;
  bool has_mlp_bias = false;
  bool normalizes_heads = false;

  Value operator()(const nn::Scope& scope, const Values& inputs, const Head& head) const;

 private:
  Value self_attention(const Module& m, Value x, const nn::Tokens& tokens) const;
  Value mlp(const Module& m, Value x) const;
  Value hidden_states(const Module& m, const nn::Tokens& tokens) const;
};

}  // namespace trainer::models
