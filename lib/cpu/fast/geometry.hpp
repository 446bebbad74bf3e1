#pragma once

#include <vector>

#include "cpu/range.hpp"
#include "graph/ops/linear.hpp"

namespace trainer::cpu {

/// A batch of images in channels-last layout.
struct Images {
  int64_t count;
  graph::Extent size;
  int64_t channels;

  explicit Images(const TensorType& type)
      : count(type.shape[0]), size(graph::image_size(type.shape)), channels(type.shape[1]) {}
  int64_t row_stride() const { return size[1] * channels; }
  int64_t image_stride() const { return size[0] * row_stride(); }
  int64_t offset(int64_t row, int64_t column) const { return row * row_stride() + column * channels; }
};

/// Evenly spaced positions along one axis of a pass's result, which all use the same filter taps. A tap is
/// one position in the filter's window.
struct Run {
  int64_t first;
  int64_t count;
  int64_t step;
  int64_t first_tap;
  int64_t taps;
  int64_t tap_step;
  int64_t source;  ///< The source position that the first tap of the first position reads.
  int64_t source_step;
  int64_t source_tap_step;

  /// Its part among these positions, which may be empty.
  Run within(Range positions) const;
};

/// A convolution's sizes, and which of its taps read real pixels rather than padding.
struct Geometry {
  graph::Window window;
  int64_t groups;
  Images x;
  Images y;

  Geometry(const graph::Conv& op, const TensorType& input, const TensorType& output)
      : window(op.window), groups(op.groups), x(input), y(output) {}

  int64_t taps() const { return window.size[0] * window.size[1]; }
  int64_t group_inputs() const { return x.channels / groups; }
  int64_t group_outputs() const { return y.channels / groups; }
  bool is_depthwise() const { return groups > 1 && group_inputs() == 1 && group_outputs() == 1; }

  /// Runs of y that read from x, for the forward pass.
  std::vector<Run> output_runs(size_t axis) const;
  /// Runs of x that read from y, for the input gradient.
  std::vector<Run> input_runs(size_t axis) const;
  /// For each tap, the run of y in which that tap reads x rather than padding.
  std::vector<Run> tap_runs(size_t axis) const;
  /// The number of (output pixel, tap) pairs in the batch that read x rather than padding.
  int64_t unpadded_taps() const;
};

}  // namespace trainer::cpu
