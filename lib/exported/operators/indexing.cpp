#include <algorithm>
#include <numeric>

#include "exported/operators.hpp"

namespace trainer::exported {
namespace {

Value aten_cat(const Call& call) {
  Values parts = call.tensors("tensors");
  // PyTorch lets an empty vector stand for nothing at any rank.
  const size_t rank = call.recorded_result().shape.size();
  std::erase_if(parts, [rank](Value part) { return rank > 1 && part.shape() == Shape{0}; });
  require(!parts.empty(), "it has nothing to join");
  return concat(parts, axis_of(call.integer("dim", 0), rank));
}

Value aten_stack(const Call& call) {
  const Values parts = call.tensors("tensors");
  return stack(parts, axis_of(call.integer("dim", 0), rank_of(parts[0]) + 1));
}

/// Repeats an axis as a whole, or else each of its positions in turn.
Value repeat_axis(Value x, size_t axis, int64_t times, bool interleaves) {
  if (times == 1) return x;
  const size_t added = interleaves ? axis + 1 : axis;
  x = unsqueeze(x, added);
  Shape shape = x.shape();
  shape[added] = times;
  return flatten(expand(x, shape), axis, axis + 2);
}

Value aten_repeat(const Call& call) {
  Integers repeats = call.integers(call.has("dims") ? "dims" : "repeats");
  Value x = call.self();
  while (rank_of(x) < repeats.size()) x = unsqueeze(x, 0);
  repeats.insert(repeats.begin(), rank_of(x) - repeats.size(), 1);
  for (size_t axis = 0; axis < repeats.size(); ++axis) x = repeat_axis(x, axis, repeats[axis], false);
  return x;
}

Value aten_roll(const Call& call) {
  const Integers shifts = call.integers("shifts");
  const Integers dims = call.integers("dims");
  require(dims.size() == shifts.size(), "it is supported only with dims");
  Value x = call.self();
  for (size_t i = 0; i < dims.size(); ++i) {
    const size_t axis = axis_of(dims[i], rank_of(x));
    const int64_t size = x.shape()[axis];
    const int64_t tail = size == 0 ? 0 : (shifts[i] % size + size) % size;
    x = graph::concat({narrow(x, axis, size - tail, tail), narrow(x, axis, 0, size - tail)}, axis);
  }
  return x;
}

/// The positions from `first` to before `end`, each mapped by `source`.
template <class Source>
Integers positions_of(int64_t first, int64_t end, const Source& source) {
  constexpr int64_t most = 1 << 24;
  require(end >= first && end - first <= most, "it gives an axis of {} positions", end - first);
  Integers positions(end - first);
  std::iota(positions.begin(), positions.end(), first);
  std::transform(positions.begin(), positions.end(), positions.begin(), source);
  return positions;
}

Value aten_flip(const Call& call) {
  Value x = call.self();
  for (const int64_t dim : call.integers("dims")) {
    const size_t axis = axis_of(dim, rank_of(x));
    const int64_t size = x.shape()[axis];
    x = index_select(x, axis, positions_of(0, size, [size](int64_t at) { return size - 1 - at; }));
  }
  return x;
}

Value aten_pad(const Call& call) {
  const Integers amounts = call.integers("pad");
  const std::string mode = call.text("mode", "constant");
  Value x = call.self();
  require(amounts.size() % 2 == 0 && amounts.size() / 2 <= rank_of(x), "its amounts do not fit its input");
  for (size_t pair = 0; pair < amounts.size() / 2; ++pair) {
    const size_t axis = rank_of(x) - 1 - pair;
    const int64_t before = amounts[2 * pair];
    const int64_t after = amounts[2 * pair + 1];
    const int64_t size = x.shape()[axis];
    const auto source = [&](int64_t at) {
      if (mode == "replicate") return std::clamp<int64_t>(at, 0, size - 1);
      if (mode == "reflect") return size - 1 - std::abs(size - 1 - std::abs(at));
      return (at % size + size) % size;
    };
    if (mode == "constant" || (before == 0 && after == 0) || size == 0) {
      x = pad(x, axis, before, after, call.real("value", 0));
    } else {
      x = index_select(x, axis, positions_of(-before, size + after, source));
    }
  }
  return x;
}

Value aten_im2col(const Call& call) {
  Value x = call.self();
  graph::require_image(x.type());
  for (size_t axis = 2; axis < 4; ++axis) {
    const auto along = [&](std::string_view key) {
      return call.integers(key, {0}).end()[axis == 2 && call.integers(key).size() > 1 ? -2 : -1];
    };
    x = unfold(pad(x, axis, along("padding"), along("padding"), 0), axis, along("kernel_size"),
               along("stride"), along("dilation"));
  }
  return flatten(flatten(permute(x, {0, 1, 4, 5, 2, 3}), 4, 6), 1, 4);
}

Value wrapped(Value index, int64_t size) {
  require(index.type().dtype == DType::i64, "indexing by a mask gives a size that depends on the data");
  const auto number = [&](int64_t value) {
    return full(index.graph(), {}, static_cast<double>(value), DType::i64);
  };
  return index + binary(Binary::lt, index, number(0)) * number(size);
}

/// NumPy's advanced indexing: the indexed axes are merged into one, which a flat index then selects from.
Value index_by(Value x, const std::vector<std::optional<Value>>& indices) {
  require(indices.size() <= rank_of(x), "it has more indices than axes");
  Axes indexed;
  std::optional<Value> flat;
  Value is_valid = full(x.graph(), {}, 1, DType::boolean);
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    if (!indices[axis]) continue;
    const Value own = wrapped(*indices[axis], x.shape()[axis]);
    flat = flat ? *flat * full(x.graph(), {}, static_cast<double>(x.shape()[axis]), DType::i64) + own : own;
    is_valid = binary(Binary::logical_and, is_valid, is_inside(own, x.shape()[axis]));
    indexed.push_back(axis);
  }
  if (!flat) return x;
  // An index past its own axis would run on into the next row.
  if (indexed.size() > 1)
    flat = where(is_valid, *flat, full(x.graph(), {}, static_cast<double>(x.type().elements()), DType::i64));
  // Indexed axes that are not neighbours go to the front.
  const size_t first = indexed.back() - indexed.front() + 1 == indexed.size() ? indexed.front() : 0;
  for (size_t i = 0; i < indexed.size(); ++i) x = move_axis(x, indexed[i], first + i);
  return index_select(flatten(x, first, first + indexed.size()), first, *flat);
}

Value aten_gather(const Call& call) {
  const Value index = call.tensor("index");
  const size_t rank = rank_of(index);
  std::vector<std::optional<Value>> indices;
  indices.reserve(rank);
  for (size_t axis = 0; axis < rank; ++axis)
    indices.emplace_back(axis == axis_of(call.integer("dim"), rank)
                             ? index
                             : arange(call.graph(), index.shape()[axis], axis, rank));
  return index_by(call.self(), indices);
}

/// Each index is compared with each position of `dim`, which suits the few indices that a label or a top
/// choice gives. Where `scatter` writes one position twice, PyTorch keeps either value, and we keep their
/// mean.
Operator scatter(bool adds) {
  return [adds](const Call& call) {
    const Value x = call.self();
    const Value index = call.tensor("index");
    const size_t rank = rank_of(x);
    const size_t axis = axis_of(call.integer("dim"), rank);
    Value source = call.has("src")
                       ? call.tensor("src")
                       : full(call.graph(), index.shape(), call.number("value").value, x.type().dtype);
    require(rank_of(index) == rank && rank_of(source) == rank, "its tensors differ in rank");
    for (size_t i = 0; i < rank; ++i) source = narrow(source, i, 0, index.shape()[i]);
    const Value hits = cast(one_hot(index, x.shape()[axis]), DType::f32);
    const auto gathered = [&](Value parts) {
      Value sums = move_axis(squeeze(reduce(Reduce::sum, parts, {axis}), {axis}), rank - 1, axis);
      for (size_t i = 0; i < rank; ++i) sums = pad(sums, i, 0, x.shape()[i] - sums.shape()[i], 0);
      return sums;
    };
    const Value sums = gathered(binary(Binary::masked, unsqueeze(cast(source, DType::f32), rank), hits));
    if (adds) return cast(x + sums, x.type().dtype);
    const Value counts = gathered(hits);
    return cast(where(cast(counts, DType::boolean), sums / unary(Unary::clamp_min, counts, 1), x),
                x.type().dtype);
  };
}

/// `x[mask] = value`
Value aten_index_put(const Call& call) {
  const Value x = call.self();
  const std::vector<std::optional<Value>> indices = call.optional_tensors("indices");
  const auto is_given = [](const std::optional<Value>& index) { return index.has_value(); };
  const auto given = std::find_if(indices.begin(), indices.end(), is_given);
  require(std::count_if(indices.begin(), indices.end(), is_given) == 1 &&
              (*given)->type().dtype == DType::boolean && call.tensor("values").type().elements() == 1 &&
              !call.flag("accumulate"),
          "it is supported only for setting the positions of one mask to one value");
  Value mask = **given;
  while (rank_of(mask) + (given - indices.begin()) < rank_of(x)) mask = unsqueeze(mask, rank_of(mask));
  return where(mask, cast(reshape(call.tensor("values"), {}), x.type().dtype), x);
}

Value aten_embedding(const Call& call) {
  require(!call.flag("scale_grad_by_freq"), "scale_grad_by_freq is not supported");
  const Value table = call.tensor("weight");
  const Value ids = call.tensor("indices");
  require(rank_of(table) == 2 && is_floating(table.type().dtype), "its weight is no matrix of floats");
  if (call.traced("indices")->is_whole_input())
    call.frame.scope.trace().id_uses.push_back({ids, table.shape()[0], call.frame.scope.path()});
  return emit(graph::Embedding{call.integer("padding_idx", -1)}, {table, ids});
}

Results aten_diagonal(const Call& call) {
  const size_t rank = rank_of(call.self());
  const size_t rows = axis_of(call.integer("dim1", 0), rank);
  const size_t columns = axis_of(call.integer("dim2", 1), rank);
  require(rows != columns && call.integer("offset", 0) == 0, "only the main diagonal is supported");
  return call.view({[=](Value whole) {
    const Value x = move_axis(move_axis(whole, rows, rank - 1), columns - (columns > rows ? 1 : 0), rank - 1);
    const int64_t width = x.shape()[rank - 1];
    const Integers positions = positions_of(0, std::min(x.shape()[rank - 2], width),
                                            [width](int64_t at) { return at * (width + 1); });
    return index_select(flatten(x, rank - 2, rank), rank - 2, positions);
  }});
}

Operator triangle(bool is_upper) {
  return [is_upper](const Call& call) {
    const Value x = call.self();
    require(rank_of(x) >= 2, "it needs matrices");
    const Value diagonal = arange(call.graph(), x.shape().end()[-2], 0, 2) +
                           full(call.graph(), {}, call.real("diagonal", 0), DType::i64);
    const Value column = arange(call.graph(), x.shape().back(), 1, 2);
    const Value kept = is_upper ? binary(Binary::le, diagonal, column) : binary(Binary::le, column, diagonal);
    return binary(Binary::masked, x, cast(kept, x.type().dtype));
  };
}

Value aten_pixel_shuffle(const Call& call) {
  const Value x = call.self();
  graph::require_image(x.type());
  const int64_t r = call.integer("upscale_factor");
  require(r > 0 && r <= x.shape()[1], "its factor is {}", r);
  const Value blocks = reshape(x, {x.shape()[0], x.shape()[1] / r / r, r, r, x.shape()[2], x.shape()[3]});
  return flatten(flatten(permute(blocks, {0, 1, 4, 2, 5, 3}), 4, 6), 2, 4);
}

Value aten_pixel_unshuffle(const Call& call) {
  const Value x = call.self();
  graph::require_image(x.type());
  const int64_t r = call.integer("downscale_factor");
  require(r > 0, "its factor is {}", r);
  const Value blocks = reshape(x, {x.shape()[0], x.shape()[1], x.shape()[2] / r, r, x.shape()[3] / r, r});
  return flatten(permute(blocks, {0, 1, 3, 5, 2, 4}), 1, 4);
}

Value aten_channel_shuffle(const Call& call) {
  Shape shape = call.self().shape();
  const int64_t groups = call.integer("groups");
  require(shape.size() > 1 && groups > 0, "it needs channels and groups");
  shape[1] /= groups;
  shape.insert(shape.begin() + 1, groups);
  return flatten(transpose(reshape(call.self(), shape), 1, 2), 1, 3);
}

Results aten_broadcast_tensors(const Call& call) {
  Values parts = call.tensors("tensors");
  Shape shape;
  for (const Value part : parts) shape = broadcast_shape(shape, part.shape());
  for (Value& part : parts) part = expand(part, shape);
  return Results(parts);
}

Results aten_meshgrid(const Call& call) {
  Values parts = call.tensors("tensors");
  const bool swaps = call.text("indexing", "ij") == "xy" && parts.size() > 1;
  Shape shape;
  for (const Value part : parts) shape.push_back(part.type().elements());
  for (size_t axis = 0; axis < parts.size(); ++axis) {
    Shape own(shape.size(), 1);
    own[axis] = shape[axis];
    parts[axis] = expand(reshape(parts[axis], own), shape);
    if (swaps) parts[axis] = transpose(parts[axis], 0, 1);
  }
  return Results(parts);
}

}  // namespace

OperatorRows indexing_operators() {
  return {
      {"cat concat concatenate", aten_cat},
      {"stack", aten_stack},
      {"repeat tile", aten_repeat},
      {"repeat_interleave.self_int",
       [](const Call& call) {
         return repeat_axis(call.self(), axis_of(call.integer("dim"), rank_of(call.self())),
                            call.integer("repeats"), true);
       }},
      {"roll", aten_roll},
      {"flip", aten_flip},
      {"pad constant_pad_nd", aten_pad},
      {"unfold",
       [](const Call& call) {
         const size_t axis = axis_of(call.integer("dimension"), rank_of(call.self()));
         return call.view({[axis, size = call.integer("size"), step = call.integer("step")](Value whole) {
           return unfold(whole, axis, size, step, 1);
         }});
       }},
      {"im2col", aten_im2col},
      {"index.Tensor",
       [](const Call& call) { return index_by(call.self(), call.optional_tensors("indices")); }},
      {"index_select",
       [](const Call& call) {
         return index_select(call.self(), axis_of(call.integer("dim"), rank_of(call.self())),
                             call.tensor("index"));
       }},
      {"gather", aten_gather},
      {"scatter.value scatter.src", scatter(false)},
      {"scatter_add", scatter(true)},
      {"index_put", aten_index_put},
      {"embedding", aten_embedding},
      {"one_hot",
       [](const Call& call) { return cast(one_hot(call.self(), call.integer("num_classes")), DType::i64); }},
      {"diagonal", aten_diagonal},
      {"triu", triangle(true)},
      {"tril", triangle(false)},
      {"pixel_shuffle", aten_pixel_shuffle},
      {"pixel_unshuffle", aten_pixel_unshuffle},
      {"channel_shuffle", aten_channel_shuffle},
      {"broadcast_tensors", aten_broadcast_tensors},
      {"meshgrid meshgrid.indexing", aten_meshgrid},
  };
}

}  // namespace trainer::exported
