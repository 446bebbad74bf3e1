#include "graph/autodiff.hpp"

namespace trainer::graph {

Types Reshape::infer(const Types& in) const {
  require(element_count(shape) == in[0].elements(), "cannot reshape {} to {}", to_string(in[0].shape),
          to_string(shape));
  return {{shape, in[0].dtype}};
}

void Reshape::gradient(Backward& b) { b.give(0, reshape(b.gradient(), b.input(0).shape())); }

Types Transpose::infer(const Types& in) {
  return {{{in[0].shape[0], in[0].shape[2], in[0].shape[1]}, in[0].dtype}};
}

void Transpose::gradient(Backward& b) { b.give(0, emit(Transpose{}, {b.gradient()})); }

Types Concat::infer(const Types& in) {
  Shape shape = in[0].shape;
  int64_t channels = 0;
  for (const TensorType& part : in) {
    shape.back() = part.channels();
    require(part.shape == shape, "inputs differ in more than their channels");
    require_one_dtype(part, in[0]);
    channels += part.channels();
  }
  shape.back() = channels;
  return {{shape, in[0].dtype}};
}

void Concat::gradient(Backward& b) {
  int64_t first = 0;
  for (size_t i = 0; i < b.input_count(); ++i) {
    const int64_t count = b.input(i).type().channels();
    b.give(i, emit(SliceChannels{first, count}, {b.gradient()}));
    first += count;
  }
}

Types SliceChannels::infer(const Types& in) const {
  Shape shape = in[0].shape;
  shape.at(shape.size() - 1) = count;
  return {{shape, in[0].dtype}};
}

}  // namespace trainer::graph
