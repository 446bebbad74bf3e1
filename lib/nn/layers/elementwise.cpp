#include "nn/layers/common.hpp"

namespace trainer::nn {
namespace {

/// Gives NxC the axes of `like`, so that it applies to each channel of an image.
Value align_with(Value x, const Shape& like) {
  if (x.type().rank() != 2 || like.size() <= 2) return x;
  // A signal has its channels on axis 1, and a sequence on axis 2. A guess could go unnoticed where they are
  // as long.
  require(like.size() > 3, "{0} could apply along either axis of {1}; give it the shape [1, {2}] or [{2}, 1]",
          to_string(x.shape()), to_string(like), x.shape()[1]);
  Shape shape = x.shape();
  shape.resize(like.size(), 1);
  return graph::reshape(x, shape);
}

}  // namespace

Layer activation(std::string type, graph::Unary op) { return one_op(std::move(type), op); }

Layer scale_and_shift(float factor, float offset) {
  return one_float_input(
      "scale", [=](const Scope& /*scope*/, Value x) { return cast(x, DType::f32) * factor + offset; });
}

Layer relu() { return activation("relu", {graph::Unary::Kind::relu}); }

Layer dropout(double p) {
  return one_float_input("dropout", [p](const Scope& scope, Value x) { return random_drop(scope, x, p); });
}

Layer drop_path(double p) {
  return one_float_input("drop_path", [p](const Scope& scope, Value x) {
    const Shape one_per_sample = with_batch(x.shape()[0], Shape(x.type().rank() - 1, 1));
    const Value ones = zeros(x.graph(), {one_per_sample, x.type().dtype}) + 1;
    const Value kept = random_drop(scope, ones, p);
    return kept.id() == ones.id() ? x : x * kept;
  });
}

Layer combine(std::string type, graph::Binary::Kind kind) {
  return {std::move(type), [kind](const Scope& /*scope*/, const Values& inputs) {
            require_several(inputs);
            Value result = to_floating(inputs[0]);
            for (size_t i = 1; i < inputs.size(); ++i) {
              // The op refuses unequal ranks, where PyTorch's broadcasting would line the batch up with
              // another axis.
              result = emit(graph::Binary{kind}, graph::promote({align_with(result, inputs[i].shape()),
                                                                 align_with(inputs[i], result.shape())}));
            }
            return result;
          }};
}

}  // namespace trainer::nn
