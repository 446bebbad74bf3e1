#pragma once

#include <optional>

#include "formats/onnx.hpp"
#include "graph/graph.hpp"

namespace trainer::interop {

/// The two batch sizes at which a model is traced. Neither is 1, which would broadcast.
struct BatchSizes {
  static constexpr int64_t first = 2;
  static constexpr int64_t second = 3;
};

/// Turns the nodes of a forward pass into ONNX's.
struct OnnxTranslation {
  const graph::Graph& graph;        ///< At the first batch size.
  const graph::Graph& other_graph;  ///< The same at the second.
  std::vector<size_t> producers;
  const Strings& names;     ///< Of the values that have been translated.
  std::string batch_input;  ///< An input whose first axis gives the batch size.
  formats::OnnxModel& model;
  std::vector<const graph::Graph*> resized_graphs;  ///< The same at other sizes of image, if those are open.

  bool follows_batch(graph::ValueId id, size_t axis) const;
  bool follows_image(graph::ValueId id, size_t axis) const;
  /// An axis's size as a tensor of one element, if it is fixed or a value that has been translated has it
  /// too.
  std::optional<std::string> find_size(graph::ValueId id, size_t axis) const;

  /// Gives the name of the node's first output.
  std::string add(const graph::Node& node) const;
};

}  // namespace trainer::interop
