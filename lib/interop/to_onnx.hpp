#pragma once

#include <functional>

#include "formats/safetensors.hpp"
#include "nn/trace.hpp"

namespace trainer::interop {

/// A model's inputs and outputs, with the names that they get in the file. Each has the batch as its first
/// axis.
struct Signature {
  using NamedValues = std::vector<std::pair<std::string, graph::Value>>;

  NamedValues inputs;
  NamedValues outputs;
};

/// The size of the inputs in one trace.
struct InputSize {
  int64_t batch = 0;
  graph::Extent factor{1, 1};
  graph::Extent margin{};

  /// The shape that an image of CxHxW has in this trace.
  Shape resized(const Shape& image) const {
    return {image[0], image[1] * factor[0] + margin[0], image[2] * factor[1] + margin[1]};
  }
};

/// Applies a model to inputs of that size, which it loads from variables that it adds to `storage`.
using TraceModel = std::function<Signature(nn::Trace& trace, graph::Storage& storage, const InputSize& size)>;

/// Writes the model as it is evaluated, in fp32, for any batch size, and with `any_image_size` for any height
/// and width. `tensors` are its state_dict.
void write_onnx(const Path& path, const TraceModel& trace_model, const formats::NamedTensors& tensors,
                const formats::Metadata& metadata, bool any_image_size = false);

}  // namespace trainer::interop
