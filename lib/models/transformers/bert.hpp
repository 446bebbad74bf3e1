#pragma once

#include "models/transformers/family.hpp"

namespace trainer::models {

/// The sizes that BERT and DistilBERT share.
struct EncoderSizes {
  int64_t vocabulary = 0;
  int64_t positions = 0;
  int64_t width = 0;
  int64_t inner_width = 0;
  int64_t blocks = 0;
  int64_t heads = 0;
  graph::Unary activation;
  double dropout = 0;
  double attention_dropout = 0;
  double head_dropout = 0;
  double eps = 0;
  double deviation = 0;
  int64_t padding_row = -1;
};

struct Bert : EncoderSizes {
  int64_t token_types = 0;

  Value operator()(const nn::Scope& scope, const Values& inputs, const Head& head) const;

 private:
  Value embeddings(const Module& m, const nn::Tokens& tokens) const;
  Value block(const Module& m, Value x, const nn::Tokens& tokens) const;
};

struct DistilBert : EncoderSizes {
  Value operator()(const nn::Scope& scope, const Values& inputs, const Head& head) const;

 private:
  Value embeddings(const Module& m, const nn::Tokens& tokens) const;
  Value block(const Module& m, Value x, const nn::Tokens& tokens) const;
};

}  // namespace trainer::models
