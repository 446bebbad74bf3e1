#pragma once

#include "data/splits.hpp"
#include "graph/functional.hpp"

namespace trainer::commands {

/// The arithmetic that `predict` does on a sample, as part of a graph: bytes are scaled to [0, 1], a table's
/// gaps are filled and its numbers standardised, and `normalize` steps are applied.
class Preprocessing {
 public:
  Preprocessing(const data::Splits& splits, const data::DatasetMetadata& metadata);

  /// `input` is a position among the metadata's inputs.
  graph::Value apply(size_t input, graph::Value raw) const;

 private:
  const data::Splits& splits_;
  const data::DatasetMetadata& metadata_;
  Strings pixel_inputs_;
};

}  // namespace trainer::commands
