#pragma once

#include <memory>

#include "config/reader.hpp"
#include "data/usage.hpp"
#include "models/transformers/model.hpp"

namespace trainer::models {

using graph::Value;
using graph::Values;

graph::Precision parse_precision(const config::Value& value);

/// The config's `model`. It is traced once for each program.
class Architecture {
 public:
  /// `tokenizer` is the config's own, or null.
  Architecture(const config::Value& model, const tokenizer::TokenizerPointer& tokenizer);

  const config::Place& place() const;
  bool has_convolutions() const;
  /// How it reads the data's inputs, which have these names.
  std::vector<data::InputUsage> input_usage(const Strings& names) const;
  /// The names that its layers look for among the data's inputs.
  Strings input_names() const;
  /// The first of its layers that is one of Transformers' models; null if there is none.
  const TransformersModel* find_transformers() const;
  /// The same, but only if that is the whole model.
  const TransformersModel* as_transformers() const;
  bool has_lora() const;
  /// The `lora` of the whole model; null if it has none.
  const nn::Lora* lora() const;
  /// Where the config has the layer that a trace calls `path`.
  config::Place place_of(const std::string& path) const;

  /// Applies the model to `trace.inputs`.
  Value apply(nn::Trace& trace) const;

 private:
  struct Entry;

  std::shared_ptr<const Entry> root_;
};

}  // namespace trainer::models
