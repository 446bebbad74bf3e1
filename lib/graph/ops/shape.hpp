#pragma once

#include "graph/ops/common.hpp"

namespace trainer::graph {

/// A view of the same elements in the same order.
struct Reshape {
  static constexpr std::string_view name = "reshape";
  Shape shape;

  Types infer(const Types& in) const;
  static void gradient(Backward& b);
};

/// Swaps the last two axes of an NxAxB tensor.
struct Transpose {
  static constexpr std::string_view name = "transpose";

  static Types infer(const Types& in);
  static void gradient(Backward& b);
};

/// Joins its inputs' channels.
struct Concat {
  static constexpr std::string_view name = "concat";

  static Types infer(const Types& in);
  static void gradient(Backward& b);
};

struct SliceChannels {
  static constexpr std::string_view name = "slice_channels";
  int64_t first = 0;
  int64_t count = 0;

  Types infer(const Types& in) const;
};

/// Sums over the axes on which `shape` is 1: the reverse of broadcasting.
struct SumTo {
  static constexpr std::string_view name = "sum_to";
  Shape shape;

  Types infer(const Types& /*in*/) const { return {{shape}}; }
};

}  // namespace trainer::graph
