#include "exported/axis_map.hpp"

namespace trainer::exported {

AxisMap::AxisMap(int64_t from, int64_t to) : from_(from), to_(to) {
  constexpr int64_t longest = 4096;
  require(std::min(from, to) > 0 && std::max(from, to) <= longest,
          "it is supported for axes of 1 to {} positions", longest);
  weights_.resize(from * to);
}

Value AxisMap::apply(Value x, size_t axis) const {
  const size_t last = rank_of(x) - 1;
  const Value moved = move_axis(cast(x, DType::f32), axis, last);
  Shape shape = moved.shape();
  shape.back() = to_;
  const Value mapped = emit(
      graph::MatMul{}, {flatten(moved, 0, last), constant(x.graph(), {from_, to_}, weights_, DType::f32)});
  return cast(move_axis(reshape(mapped, shape), last, axis), x.type().dtype);
}

Value overlap_add(Value x, size_t axis, const Windows& windows, int64_t size) {
  AxisMap map(x.shape()[axis], size);
  for (int64_t source = 0; source < x.shape()[axis]; ++source) {
    const int64_t target =
        source / windows.count * windows.dilation + source % windows.count * windows.stride - windows.padding;
    if (target >= 0 && target < size) map.add(source, target, 1);
  }
  return map.apply(x, axis);
}

}  // namespace trainer::exported
