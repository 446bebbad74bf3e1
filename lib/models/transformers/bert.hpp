#pragma once

#include "models/transformers/family.hpp"

namespace trainer::models {

struct TextEncoder : EncoderSizes {
  int64_t vocabulary = 0;
  int64_t positions = 0;
  int64_t padding_row = -1;
  double head_dropout = 0;
};

struct Bert : TextEncoder {
  int64_t token_types = 0;

  Value operator()(const nn::Scope& scope, const Values& inputs, const Head& head) const;

 private:
  Value embeddings(const Module& m, const nn::Tokens& tokens) const;
  Value block(const Module& m, Value x, const nn::Tokens& tokens) const;
};

struct DistilBert : TextEncoder {
  Value operator()(const nn::Scope& scope, const Values& inputs, const Head& head) const;

 private:
  Value embeddings(const Module& m, const nn::Tokens& tokens) const;
  Value block(const Module& m, Value x, const nn::Tokens& tokens) const;
};

}  // namespace trainer::models
