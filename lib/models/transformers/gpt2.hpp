#pragma once

#include "models/transformers/family.hpp"

namespace trainer::models {

struct Gpt2 {
  int64_t vocabulary = 0;
  int64_t positions = 0;
  int64_t width = 0;
  int64_t blocks = 0;
  int64_t heads = 0;
  int64_t inner_width = 0;
  graph::Unary activation;
  double residual_dropout = 0;
  double embedding_dropout = 0;
  double attention_dropout = 0;
  double eps = 0;
  double deviation = 0;
  bool scales_by_head_size = true;
  bool scales_by_depth = false;

  Value operator()(const nn::Scope& scope, const Values& inputs, const Head& head) const;

 private:
  Value attention(const Module& m, Value x, const nn::Tokens& tokens, int64_t depth) const;
  Value mlp(const Module& m, Value x) const;
  Value project_to_residual(const Module& m, Value x) const;
  Value hidden_states(const Module& m, const nn::Tokens& tokens) const;
};

}  // namespace trainer::models
