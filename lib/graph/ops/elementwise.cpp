#include "graph/autodiff.hpp"

namespace trainer::graph {

Types Binary::infer(const Types& in) {
  require_one_dtype(in[0], in[1]);
  Shape shape = in[0].shape;
  require(shape.size() == in[1].shape.size(), "inputs differ");
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t other = in[1].shape[axis];
    require(shape[axis] == other || shape[axis] == 1 || other == 1, "inputs differ");
    if (shape[axis] == 1) shape[axis] = other;
  }
  return {{shape, in[0].dtype}};
}

void Binary::gradient(Backward& b) const {
  for (size_t i = 0; i < 2; ++i) {
    const Value full = kind == Kind::add ? b.gradient() : b.gradient() * b.input(1 - i);
    b.give(i, sum_to(full, b.input(i).shape()));
  }
}

void Cast::gradient(Backward& b) { b.give(0, b.gradient()); }

void Scale::gradient(Backward& b) const { b.give(0, emit(*this, {b.gradient()})); }

void Activation::gradient(Backward& b) const {
  // The next layer keeps the output anyway, so using it lets the input go early.
  b.give(0, emit(ActivationGrad{*this}, {b.gradient(), kind == Kind::relu ? b.output(0) : b.input(0)}));
}

void Dropout::gradient(Backward& b) const { b.give(0, emit(*this, {b.gradient(), b.input(1)})); }

}  // namespace trainer::graph
