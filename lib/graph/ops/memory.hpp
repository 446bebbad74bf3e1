#pragma once

#include <memory>

#include "graph/ops/common.hpp"

namespace trainer::graph {

/// A view of a variable: no copy is made.
struct Load {
  static constexpr std::string_view name = "load";
  static constexpr bool is_view = true;
  Variable variable;

  Types infer(const Types& /*in*/) const { return {variable.type}; }
  Layouts layouts(const Types& /*in*/, const Types& /*out*/) const { return {{}, {variable.type.layout}}; }
};

/// Writes or adds its input to a variable that the program does not otherwise read.
struct Store {
  static constexpr std::string_view name = "store";
  Variable variable;
  bool accumulate = false;

  Types infer(const Types& in) const {
    require(in[0].shape == variable.type.shape && in[0].dtype == variable.type.dtype, "cannot store {} in {}",
            to_string(in[0].shape), to_string(variable.type.shape));
    return {};
  }
  Layouts layouts(const Types& /*in*/, const Types& /*out*/) const { return {{variable.type.layout}}; }
  Writes writes(size_t /*input_count*/) const { return {{variable}}; }
};

/// A tensor whose values are known when the graph is built. It is row-major, unless the compiler made it.
struct Constant {
  static constexpr std::string_view name = "constant";
  std::shared_ptr<const HostTensor> values;

  Types infer(const Types& /*in*/) const { return {values->type}; }
};

struct Zeros {
  static constexpr std::string_view name = "zeros";
  Types types;

  Types infer(const Types& /*in*/) const { return types; }
};

}  // namespace trainer::graph
