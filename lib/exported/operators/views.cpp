#include <algorithm>

#include "base/contains.hpp"
#include "exported/operators.hpp"

namespace trainer::exported {
namespace {

View as_shape(const Shape& shape) {
  return {[shape](Value whole) { return reshape(whole, shape); },
          [](Value whole, Value part) { return reshape(part, whole.shape()); }};
}

View with_dims(const Axes& dims) {
  return {[dims](Value whole) { return permute(whole, dims); },
          [dims](Value /*whole*/, Value part) { return permute(part, inverse_permutation(dims)); }};
}

View narrowed(size_t axis, int64_t start, int64_t length) {
  return {[=](Value whole) { return narrow(whole, axis, start, length); },
          [=](Value whole, Value part) {
            const int64_t end = start + length;
            return graph::concat(
                {narrow(whole, axis, 0, start), part, narrow(whole, axis, end, whole.shape()[axis] - end)},
                axis);
          }};
}

TracedTensor::Pointer selected(const TracedTensor::Pointer& whole, size_t axis, int64_t index) {
  const TracedTensor::Pointer slice = TracedTensor::view_of(whole, narrowed(axis, index, 1));
  return TracedTensor::view_of(slice, as_shape(squeeze(slice->value(), {axis}).shape()));
}

/// The recorded tensor's elements, by their offsets in memory, as runs of equal steps from the innermost.
std::vector<std::pair<int64_t, int64_t>> memory_runs(const ExportedProgram::Tensor& tensor) {
  std::vector<std::pair<int64_t, int64_t>> runs;
  for (size_t axis = tensor.shape.size(); axis-- > 0;) {
    if (tensor.shape[axis] == 1) continue;
    if (!runs.empty() && static_cast<double>(runs.back().first) * static_cast<double>(runs.back().second) ==
                             static_cast<double>(tensor.strides[axis])) {
      runs.back().first = element_count({runs.back().first, tensor.shape[axis]});
    } else {
      runs.emplace_back(tensor.shape[axis], tensor.strides[axis]);
    }
  }
  return runs;
}

/// `reshape` and `contiguous` share memory only where they can, and an in-place operator could tell. The
/// recorded strides show whether they did.
Results view_or_copy(const Call& call, const Shape& shape) {
  if (memory_runs(call.recorded("self")) == memory_runs(call.recorded_result()))
    return call.view(as_shape(shape));
  return reshape(call.self(), shape);
}

/// Replaces a -1 in the sizes for `count` elements, which start at `first_axis` of the result.
Shape with_inferred_size(const Call& call, Shape sizes, int64_t count, size_t first_axis = 0) {
  const auto open = std::find(sizes.begin(), sizes.end(), -1);
  if (open == sizes.end()) return sizes;
  *open = 1;
  const int64_t others = element_count(sizes);
  // Beside an empty batch any size would do, so it is the one that was recorded.
  const size_t axis = first_axis + (open - sizes.begin());
  const Shape& recorded = call.recorded_result().shape;
  require(axis < recorded.size(), "its result has another rank than the archive says");
  *open = others > 0 ? count / others : recorded[axis];
  return sizes;
}

Results aten_reshape(const Call& call) {
  const Shape sizes =
      call.has("other") ? call.tensor("other").shape() : call.integers(call.has("size") ? "size" : "shape");
  return view_or_copy(call, with_inferred_size(call, sizes, call.self().type().elements()));
}

Results aten_flatten(const Call& call) {
  const size_t rank = rank_of(call.self());
  if (rank == 0) return call.view(as_shape({1}));
  const size_t end = axis_of(call.integer("end_dim", -1), rank) + 1;
  return view_or_copy(call, flatten(call.self(), axis_of(call.integer("start_dim", 0), rank), end).shape());
}

Results aten_unflatten(const Call& call) {
  Shape shape = call.self().shape();
  const size_t axis = axis_of(call.integer("dim"), shape.size());
  const Shape sizes = with_inferred_size(call, call.integers("sizes"), shape[axis], axis);
  shape.insert(shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis)), sizes.begin(), sizes.end());
  return call.view(as_shape(shape));
}

/// It goes by the recorded sizes, so that a batch of 1 keeps its axis.
Results aten_squeeze(const Call& call) {
  const ExportedProgram::Tensor& recorded = call.recorded("self");
  Axes axes;
  for (const int64_t dim : call.integers("dim")) axes.push_back(axis_of(dim, recorded.shape.size()));
  if (!call.has("dim")) axes = all_axes(recorded.shape.size());
  std::erase_if(axes, [&](size_t axis) { return recorded.shape[axis] != 1; });
  return call.view(as_shape(squeeze(call.self(), axes).shape()));
}

Results aten_unsqueeze(const Call& call) {
  return call.view(
      as_shape(unsqueeze(call.self(), axis_of(call.integer("dim"), rank_of(call.self()) + 1)).shape()));
}

Results aten_permute(const Call& call) {
  Axes dims;
  for (const int64_t dim : call.integers("dims")) dims.push_back(axis_of(dim, rank_of(call.self())));
  return call.view(with_dims(dims));
}

Results aten_transpose(const Call& call) {
  Axes dims = all_axes(rank_of(call.self()));
  if (dims.size() >= 2)
    std::swap(dims[axis_of(call.integer("dim0", call.integer("axis0", -2)), dims.size())],
              dims[axis_of(call.integer("dim1", call.integer("axis1", -1)), dims.size())]);
  return call.view(with_dims(dims));
}

Results aten_numpy_t(const Call& call) {
  const Axes dims = all_axes(rank_of(call.self()));
  return call.view(with_dims({dims.rbegin(), dims.rend()}));
}

Results aten_movedim(const Call& call) {
  Axes dims = all_axes(rank_of(call.self()));
  const size_t from = axis_of(call.integer("source"), dims.size());
  const size_t to = axis_of(call.integer("destination"), dims.size());
  std::erase(dims, from);
  dims.insert(dims.begin() + static_cast<ptrdiff_t>(to), from);
  return call.view(with_dims(dims));
}

Results aten_expand(const Call& call) {
  const Shape& own = call.self().shape();
  Shape shape = call.has("other") ? call.tensor("other").shape() : call.integers("size");
  require(shape.size() >= own.size(), "it has too few sizes");
  for (size_t from_end = 1; from_end <= own.size(); ++from_end) {
    if (shape[shape.size() - from_end] == -1) shape[shape.size() - from_end] = own[own.size() - from_end];
  }
  if (shape == own) return call.traced_self();
  return call.view({[shape](Value whole) { return expand(whole, shape); }});
}

Results aten_slice(const Call& call) {
  const size_t axis = axis_of(call.integer("dim", 0), rank_of(call.self()));
  const int64_t size = call.self().shape()[axis];
  const auto position = [size](int64_t given) {
    return std::clamp<int64_t>(given < 0 ? given + size : given, 0, size);
  };
  const int64_t start = position(call.integer("start", 0));
  const int64_t length = std::max<int64_t>(position(call.integer("end", size)) - start, 0);
  const int64_t step = call.integer("step", 1);
  require(step > 0, "its step is {}", step);
  if (step == 1 || length <= 1) return call.view(narrowed(axis, start, length));
  // The axis is split into groups of `step`, and the first of each is kept.
  return call.view({[=](Value whole) {
    const int64_t count = ceil_div(length, step);
    Shape shape = whole.shape();
    shape[axis] = step;
    shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), count);
    const Value groups =
        reshape(pad(narrow(whole, axis, start, length), axis, 0, count * step - length, 0), shape);
    return squeeze(narrow(groups, axis + 1, 0, 1), {axis + 1});
  }});
}

Results aten_select(const Call& call) {
  const size_t axis = axis_of(call.integer("dim"), rank_of(call.self()));
  const int64_t index = call.integer("index");
  return selected(call.traced_self(), axis, index < 0 ? index + call.self().shape()[axis] : index);
}

Results aten_narrow(const Call& call) {
  const size_t axis = axis_of(call.integer("dim"), rank_of(call.self()));
  const int64_t start = call.integer("start");
  return call.view(
      narrowed(axis, start < 0 ? start + call.self().shape()[axis] : start, call.integer("length")));
}

Results aten_unbind(const Call& call) {
  const size_t axis = axis_of(call.integer("dim", 0), rank_of(call.self()));
  Results parts;
  for (size_t index = 0; index < call.result_count(); ++index)
    parts.emplace_back(selected(call.traced_self(), axis, static_cast<int64_t>(index)));
  return parts;
}

/// The archive says how many parts there are.
Results aten_split(const Call& call) {
  const size_t axis = axis_of(call.integer("dim", 0), rank_of(call.self()));
  const int64_t size = call.self().shape()[axis];
  const int64_t even = call.has("chunks") ? ceil_div(size, std::max<int64_t>(call.integer("chunks"), 1))
                                          : call.integer("split_size", 0);
  Results parts;
  int64_t start = 0;
  for (const int64_t wanted : call.integers("split_sizes", Integers(call.result_count(), even))) {
    const int64_t length = std::min(wanted, size - start);
    parts.emplace_back(TracedTensor::view_of(call.traced_self(), narrowed(axis, start, length)));
    start += length;
  }
  return parts;
}

}  // namespace

OperatorRows view_operators() {
  return {
      {"view _unsafe_view reshape view_as reshape_as", aten_reshape},
      {"contiguous", [](const Call& call) { return view_or_copy(call, call.self().shape()); }},
      {"alias", [](const Call& call) { return call.traced_self(); }},
      {"detach detach_", [](const Call& call) { return call.view(detached_view()); }},
      {"flatten.using_ints ravel", aten_flatten},
      {"unflatten.int", aten_unflatten},
      {"squeeze squeeze.dim squeeze.dims squeeze_ squeeze_.dim", aten_squeeze},
      {"unsqueeze unsqueeze_", aten_unsqueeze},
      {"permute", aten_permute},
      {"transpose.int transpose_ t mT mH swapaxes swapdims", aten_transpose},
      {"numpy_T", aten_numpy_t},
      {"movedim.int moveaxis.int", aten_movedim},
      {"expand expand_as broadcast_to", aten_expand},
      {"slice.Tensor", aten_slice},
      {"select.int", aten_select},
      {"narrow", aten_narrow},
      {"unbind.int", aten_unbind},
      {"split.Tensor split_with_sizes chunk", aten_split},
  };
}

}  // namespace trainer::exported
