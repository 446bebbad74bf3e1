#pragma once

#include "models/transformers/family.hpp"

namespace trainer::models {

struct VisionTransformer : EncoderSizes {
  graph::Extent image{};
  graph::Extent patch{};
  int64_t channels = 0;
  bool has_input_bias = true;  ///< On the queries, keys and values.

  Value operator()(const nn::Scope& scope, const Values& inputs, const Head& head) const;

 private:
  Value patches(const Module& m, Value images) const;
  Value embeddings(const Module& m, Value images) const;
  Value block(const Module& m, Value x, const nn::Sequences& sequences) const;
};

}  // namespace trainer::models
