#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "tensor/tensor.hpp"

namespace trainer::data {

/// The names of an input and a target that the config gives without one.
inline const std::string default_input = "input";
inline const std::string default_target = "target";

/// One named tensor of a sample.
struct TensorSpec {
  std::string name;
  Shape shape;               ///< One sample's, in PyTorch's order.
  DType dtype = DType::f32;  ///< As the model takes it: i64 for ids, and i32 for class labels.

  bool holds_ids() const { return dtype == DType::i64; }
  bool holds_classes() const { return dtype == DType::i32; }
  bool is_image() const { return shape.size() == 3 && dtype == DType::f32; }
  /// The type of an input for `size` samples. Floats with three or more axes to a sample lie channels-last
  /// in memory, and all else is row-major.
  TensorType batched(int64_t size) const;

  auto operator<=>(const TensorSpec&) const = default;
};

using TensorSpecs = std::vector<TensorSpec>;

Strings names_of(const TensorSpecs& tensors);
/// "3x32x32" for one tensor, and "image 3x32x32 and age 1" for several.
std::string describe(const TensorSpecs& tensors);

/// The sizes and types of a batch. Each needs a program of its own.
struct BatchSpec {
  int64_t size = 0;
  TensorSpecs inputs;
  TensorSpecs targets;  ///< Only those that a loss reads.

  BatchSpec with_size(int64_t other) const { return {other, inputs, targets}; }
  size_t sample_bytes() const;
  auto operator<=>(const BatchSpec&) const = default;
};

/// The part of an image that is left after crops and resizes, in its own pixels. Padding makes it reach
/// outside.
struct Placement {
  std::array<int64_t, 2> own_size{};
  std::array<double, 2> corner{};
  std::array<double, 2> size{};
};

/// One target of a batch, row-major. Class labels are floats too, until they go to the device.
struct TargetBatch {
  std::vector<float> values;
  /// Under mixup or CutMix, the class labels of the samples that were mixed in.
  std::vector<float> partner_values;
  float own_weight = 1;  ///< The weight of `values` in the loss; `partner_values` get the rest.
};

/// Its tensors are in the order of `spec`.
struct Batch {
  BatchSpec spec;
  std::vector<HostTensor> inputs;
  std::vector<TargetBatch> targets;
  int64_t tokens = 0;                 ///< Of text, without the padding.
  std::vector<Placement> placements;  ///< Of each sample's first input, if that is an image.

  int64_t size() const { return spec.size; }
  /// Makes room for `samples` like those of `like`, and keeps the memory that it has.
  void resize(const BatchSpec& like, int64_t samples);
};

}  // namespace trainer::data
