#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "graph/storage.hpp"

/// An op is a struct of attributes, with a `name` and a rule `infer` for its outputs' shapes and dtypes. It
/// may also declare:
///
///   gradient(Backward&)   its backward pass, in terms of other ops
///   decompose(inputs)     its result in terms of simpler ops, which gives its fp64 reference and ONNX form
///   layouts(in, out)      the layouts that its kernels need; row-major by default
///   writes(input_count)   the variables that it changes; required for an op without outputs
///   is_view               its output is its input's memory
///   overwrites_input      its first output may reuse its first input's memory
///   sums_over_inputs      its results are zeros if an input is empty
///   required_outputs      outputs after so many are dropped from the end if nothing reads them
///
/// Shapes are PyTorch's. Activations, their gradients and weights may be half precision: an op then computes
/// in fp32 and rounds its result. Biases, statistics, sums and losses are always fp32.
namespace trainer::graph {

class Backward;
class Value;

using Values = std::vector<Value>;
using Types = std::vector<TensorType>;

struct Writes {
  std::vector<Variable> variables;
  std::vector<size_t> inputs;  ///< Inputs that are loaded variables, and are changed in place.
};

struct Layouts {
  std::vector<Layout> inputs;
  std::vector<Layout> outputs;
};

/// The usual rules for `layouts`. An op's rule sees the layouts that its inputs have so far.
Layouts all_row_major(const Types& in, const Types& out);
Layouts all_channels_last(const Types& in, const Types& out);
/// For kernels that accept any layout, as long as all operands with the first input's rank have the same one.
/// It picks the layout of the largest input, which then needs no copy.
Layouts any_shared_layout(const Types& in, const Types& out);

template <class... Args>
void require(bool holds, fmt::format_string<Args...> format, Args&&... args) {
  if (!holds) throw ShapeError(fmt::format(format, std::forward<Args>(args)...));
}

inline void require_image(const TensorType& x) {
  require(x.rank() == 4, "needs images (NxCxHxW), but its input is {}", to_string(x.shape));
}

inline void require_one_dtype(const TensorType& a, const TensorType& b) {
  require(a.dtype == b.dtype, "inputs differ in precision");
}

/// Height, then width.
using Extent = std::array<int64_t, 2>;

inline Extent image_size(const Shape& images) { return {images[2], images[3]}; }

/// How a convolution or pool slides over an image.
struct Window {
  Extent size{1, 1};
  Extent stride{1, 1};
  Extent padding{0, 0};
  Extent dilation{1, 1};

  /// How many pixels it spans, with its dilation.
  int64_t reach(size_t axis) const { return (size[axis] - 1) * dilation[axis] + 1; }
  TensorType output(const TensorType& x, int64_t channels) const;
};

}  // namespace trainer::graph
