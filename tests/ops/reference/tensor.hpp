#pragma once

#include <cmath>
#include <vector>

#include "graph/graph.hpp"

/// Every op in fp64, written from its definition with plain loops and no code of any backend.
/// Each `compute` gets its outputs as zeros.
namespace trainer::test::reference {

struct Tensor {
  TensorType type;
  std::vector<double> values;

  double& operator[](int64_t index) { return values.at(index); }
  double operator[](int64_t index) const { return values.at(index); }
  int64_t size() const { return std::ssize(values); }
  int64_t extent(size_t axis) const { return type.shape.at(axis); }
  int64_t channels() const { return type.channels(); }
};

using Tensors = std::vector<Tensor>;

}  // namespace trainer::test::reference
