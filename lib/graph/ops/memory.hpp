#pragma once

#include "graph/ops/common.hpp"
#include "graph/storage.hpp"

namespace trainer::graph {

/// A view of a variable: no copy is made.
struct Load {
  static constexpr std::string_view name = "load";
  Variable variable;

  Types infer(const Types& /*in*/) const { return {variable.type}; }
};

/// Writes or adds its input to a variable that the program does not otherwise read.
struct Store {
  static constexpr std::string_view name = "store";
  Variable variable;
  bool accumulate = false;

  Types infer(const Types& in) const {
    require(in[0].bytes() == variable.type.bytes(), "cannot store {} in {}", shown(in[0]),
            shown(variable.type));
    return {};
  }
};

struct Zeros {
  static constexpr std::string_view name = "zeros";
  Types types;

  Types infer(const Types& /*in*/) const { return types; }
};

}  // namespace trainer::graph
