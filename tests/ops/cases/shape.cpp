#include <random>

#include "ops/cases/case.hpp"

namespace trainer::test {
namespace {

using namespace graph;

/// Applies a random op that rearranges its input, or that depends on how it is arranged.
Value random_step(Value x, std::mt19937& random) {
  const size_t rank = x.type().rank();
  const size_t axis = random() % rank;
  Shape shape = x.shape();
  Axes dims = all_axes(rank);
  switch (random() % 8) {
    case 0:
    case 1:
      std::rotate(dims.begin() + static_cast<ptrdiff_t>(axis), dims.end() - 1, dims.end());
      return permute(x, dims);
    case 2:
      if (axis == 0) return x;
      shape[axis - 1] *= shape[axis];
      shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
      return reshape(x, shape);
    case 3: {
      const int64_t factor = shape[axis] % 2 == 0 ? 2 : 1;
      shape[axis] /= factor;
      shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), factor);
      return reshape(x, shape);
    }
    case 4: return emit(Slice{axis, shape[axis] / 3, shape[axis] - shape[axis] / 3}, {x});
    case 5: return concat({x, x * 2}, axis);
    case 6: return x * reduce(Reduce::Kind::mean, x, {axis});
    default: return x + expand(emit(Slice{axis, 0, 1}, {x}), shape);
  }
}

Case random_views(unsigned seed) {
  const auto build = [seed](const Values& in) {
    std::mt19937 random(seed);
    Value x = in[0];
    for (int step = 0; step < 6; ++step) x = random_step(x, random);
    return Values{x};
  };
  Case entry(fmt::format("random views {}", seed), build, {images({2, 6, 3, 4}, 0.5, 1)}, 1);
  entry.rounds_once = false;
  return entry;
}

}  // namespace

Cases shape_cases() {
  Cases cases{
      one_op("reshape", Reshape{{5, 21}}, {uniform({5, 3, 7})}, 1),
      one_op("flatten", Reshape{{7, 4067}}, {images({7, 83, 7, 7})}, 1),
      one_op("permute", Permute{{0, 2, 1}}, {uniform({3, 5, 7})}, 1),
      one_op("permute", Permute{{2, 0, 3, 1}}, {images({3, 5, 7, 2})}, 1),
      one_op("permute of integers", Permute{{1, 0}}, {uniform({3, 5}, -9, 9, DType::i64)}),
      one_op("permute of booleans", Permute{{1, 0}}, {uniform({3, 5}, 0, 2, DType::boolean)}),
      one_op("expand", Expand{{3, 5, 8}}, {uniform({1, 5, 8})}, 1),
      one_op("expand", Expand{{3, 5, 7}}, {uniform({3, 1, 1})}, 1),
      one_op("concat", Concat{}, {uniform({3, 1}), uniform({3, 4})}, 2),
      one_op("concat", Concat{}, {images({5, 3, 13, 11}), images({5, 33, 13, 11}), images({5, 1, 13, 11})},
             3),
      one_op("concat", Concat{}, {images({3, 8, 5}), images({3, 24, 5})}, 2),
      one_op("concat of rows", Concat{2}, {images({3, 8, 2, 5}), uniform({3, 8, 1, 5})}, 2),
      one_op("concat of integers", Concat{0},
             {uniform({3, 2}, 0, 9, DType::i64), uniform({1, 2}, 0, 9, DType::i64)}),
      one_op("slice", Slice{1, 8, 16}, {images({3, 32, 2, 5})}, 1),
      one_op("slice", Slice{1, 0, 3}, {uniform({3, 5, 7})}, 1),
      {"a constant",
       [](const Values& in) {
         const auto values = std::make_shared<const HostTensor>(uniform({5}).draw("constant").to_host());
         return Values{in[0] * in[0].graph().add(Constant{values})[0]};
       },
       {uniform({3, 5})},
       1},
      {"a scalar",
       [](const Values& in) {
         return Values{in[0] * (reshape(reduce(Reduce::Kind::sum, in[1], {0}), {}) + 1)};
       },
       {uniform({3, 5}), uniform({4})}},
      {"detach", [](const Values& in) { return Values{detach(in[0])}; }, {images({3, 5, 7})}},
  };
  for (const int64_t last_start : {1, 5, 6}) {
    const auto build = [last_start](const Values& in) {
      const auto part = [&](int64_t start) { return emit(Slice{1, start, 2}, in); };
      return Values{part(3) * part(0) + part(last_start)};
    };
    cases
        .emplace_back(fmt::format("three slices, one from {}", last_start), build, Inputs{images({3, 8, 5})},
                      1)
        .rounds_once = false;
  }
  for (unsigned seed = 0; seed < 60; ++seed) cases.push_back(random_views(seed));
  return cases;
}

}  // namespace trainer::test
