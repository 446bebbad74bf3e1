#pragma once

#include "models/transformers/family.hpp"

namespace trainer::models {

struct VisionTransformer {
  graph::Extent image{};
  graph::Extent patch{};
  int64_t channels = 0;
  int64_t width = 0;
  int64_t inner_width = 0;
  int64_t blocks = 0;
  int64_t heads = 0;
  graph::Unary activation;
  double dropout = 0;
  double attention_dropout = 0;
  double eps = 0;
  double deviation = 0;
  bool has_input_bias = true;  ///< On the queries, keys and values.

  Value operator()(const nn::Scope& scope, const Values& inputs, const Head& head) const;

 private:
  Value patches(const Module& m, Value images) const;
  Value embeddings(const Module& m, Value images) const;
  Value block(const Module& m, Value x, const nn::Sequences& sequences) const;
};

}  // namespace trainer::models
