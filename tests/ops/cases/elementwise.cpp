#include "ops/cases/case.hpp"
#include "ops/reference/op_tables.hpp"

namespace trainer::test {
namespace {

using namespace graph;

void add_unary_rows(Cases& cases, const Shape& shape) {
  // In the tails fp32 has only a small absolute error, not a small relative one. The tolerance takes its
  // scale from the other values, so a single element stays near 0.
  const double reach = element_count(shape) > 1 ? 7 : 1;
  for (const kernels::UnaryRow& row : kernels::unary_rows) {
    const double low = reference::unary_references.at(row.name).needs_positive ? 0.25 : -reach;
    cases.push_back(one_op(std::string(row.name), Unary{row.kind, -0.75F}, {images(shape, low, reach)}, 1));
  }
}

void add_broadcasts(Cases& cases) {
  const std::vector<std::pair<Shape, Shape>> pairs{{{3, 5}, {3, 5}},
                                                   {{5, 37, 17, 13}, {5, 37, 17, 13}},
                                                   {{5, 37, 17, 13}, {5, 37, 1, 1}},
                                                   {{3, 1, 5, 7}, {3, 19, 5, 7}},
                                                   {{3, 5, 1, 7}, {3, 1, 4, 1}},
                                                   {{3, 24, 9, 7}, {3, 24, 1, 1}},
                                                   {{1, 19}, {700, 19}},
                                                   {{1, 264}, {70, 264}},
                                                   {{1}, {1}}};
  for (const auto& [a, b] : pairs) {
    cases.push_back(one_op("add", Binary{Binary::Kind::add}, {images(a), images(b)}, 2));
    cases.push_back(one_op("multiply", Binary{Binary::Kind::mul}, {images(a), images(b)}, 2));
  }
  cases.push_back(one_op("add in two layouts", Binary{}, {uniform({3, 8, 5, 7}), images({3, 8, 5, 7})}, 2));
  cases.push_back({"add of two ranks",
                   [](const Values& in) { return Values{in[0] + in[1]}; },
                   {uniform({3, 5, 8}), uniform({8})},
                   2});
  cases.push_back({"one value used thrice",
                   [](const Values& in) { return Values{in[0] * in[0] + in[0]}; },
                   {uniform({3, 7})},
                   1});
}

void add_binary_rows(Cases& cases) {
  using Result = kernels::BinaryRow::Result;
  for (const kernels::BinaryRow& row : kernels::binary_rows) {
    const std::string name(row.name);
    const auto build = [kind = row.kind](const Values& in) { return Values{binary(kind, in[0], in[1])}; };
    const size_t gradients = row.result == Result::boolean ? 0 : 2;
    cases.push_back({name, build, {uniform({3, 5, 16}, 0, 2), uniform({3, 5, 16}, 1, 2)}, gradients});
    cases.push_back({name, build, {uniform({3, 1, 7}, 0, 2), uniform({3, 5, 1}, 1, 2)}, gradients});
    cases.push_back({name + " with ties", build, {given({-1, 0, 2, 3}), given({-1, 2, 1, 3})}});
    const bool divides = row.result == Result::floats || row.kind == Binary::Kind::floor_div;
    const double least = divides ? 1 : 0;
    cases.push_back({name + " on integers",
                     build,
                     {uniform({4, 9}, -2, 3, DType::i64), uniform({1, 9}, least, 3, DType::i64)}});
    cases.push_back({name + " on booleans",
                     build,
                     {uniform({4, 9}, 0, 2, DType::boolean), uniform({4, 1}, least, 2, DType::boolean)}});
  }
  const Binary floor_div{Binary::Kind::floor_div};
  const Input dividends = given({-7, -6, 0, 7}, DType::i64);
  cases.push_back(one_op("floor_div by negatives", floor_div, {dividends, given({-2}, DType::i64)}));
  cases.push_back(one_op("floor_div by zero", floor_div, {dividends, given({0}, DType::i64)}));
  cases.back().runs_in_onnx = false;  // PyTorch raises an error too. Our kernels must only not trap.
}

void add_reduce_rows(Cases& cases) {
  const std::vector<std::pair<Shape, Axes>> reductions{
      {{7, 33}, {0}},         {{7, 33}, {1}},         {{7, 33}, {0, 1}}, {{3, 8, 5, 7}, {1}},
      {{3, 8, 5, 7}, {2, 3}}, {{3, 8, 5, 7}, {0, 2}}, {{4, 1, 6}, {1}},  {{9, 37, 17, 13}, {1, 3}}};
  for (const kernels::ReduceRow& row : kernels::reduce_rows) {
    const auto over = [kind = row.kind](const Axes& axes) {
      return [=](const Values& in) { return Values{reduce(kind, in[0], axes)}; };
    };
    for (const auto& [shape, axes] : reductions)
      cases.push_back({fmt::format("{} from axis {} to {}", row.name, axes.front(), axes.back()),
                       over(axes),
                       {images(shape)},
                       1});
    cases.push_back(
        {fmt::format("{} of integers", row.name), over({1}), {uniform({3, 40}, -1e6, 1e6, DType::i64)}});
    cases.push_back(
        {fmt::format("{} of booleans", row.name), over({0}), {uniform({3, 40}, 0, 2, DType::boolean)}});
  }
}

void add_casts(Cases& cases) {
  const std::array dtypes{DType::f32, DType::i32, DType::i64, DType::boolean};
  for (const DType from : dtypes) {
    for (const DType to : dtypes) {
      const Input input = from == DType::boolean ? uniform({5, 7}, 0, 2, from) : uniform({5, 7}, -3, 3, from);
      if (from != to)
        cases.push_back(one_op(fmt::format("cast {} to {}", static_cast<int>(from), static_cast<int>(to)),
                               Cast{to}, {input}));
    }
  }
}

Values gated_chain(const Values& in) {
  const Value gate = unary(Unary::Kind::silu, in[1] - in[0] * in[2]);
  return {in[0] / (gate * gate + 2) - gate};
}

/// The compiler fuses these, forward and backward.
void add_chains(Cases& cases, const Shape& shape) {
  for (const size_t kept_axis : {size_t{0}, size_t{1}}) {
    Shape broadcast(shape.size(), 1);
    broadcast[kept_axis] = shape[kept_axis];
    cases.emplace_back("a chain", gated_chain, Inputs{images(shape), images(shape), uniform(broadcast)}, 3)
        .rounds_once = false;
  }
  using Form = FusedElementwise::Step::Form;
  const FusedElementwise op{
      {{Form::binary, {}, {Binary::Kind::sub}, DType::f32, true, true}, {Form::unary, {Unary::Kind::tanh}}}};
  cases.push_back(one_op("fused", op, {images(shape), images(shape)}));
}

/// Far from 0, where the inlined exp underflows.
void add_wide_ranges(Cases& cases) {
  using enum kernels::Unary;
  for (const auto kind : {sigmoid, tanh, silu, gelu, gelu_tanh}) {
    for (const double size : {1e-3, 0.5, 8.0, 200.0}) {
      cases.push_back(one_op(fmt::format("{} up to {}", row_of(kind).name, size), Unary{kind},
                             {uniform({999}, -size, size)}, 1));
      cases.back().rounds_once = false;
    }
  }
}

}  // namespace

Cases elementwise_cases() {
  Cases cases{one_op("all_reduce", AllReduce{}, {uniform({3, 7})})};
  for (const Shape& shape : {Shape{1, 1}, Shape{3, 7}, Shape{3, 24, 5, 7}, Shape{5, 23, 17, 13}}) {
    add_unary_rows(cases, shape);
    add_chains(cases, shape);
    cases.push_back(one_op("clamp", Clamp{}, {images(shape), given({0.25})}));
    for (const float p : {0.3F, 1.0F})
      cases.push_back(one_op("dropout", Dropout{p, 42, 3}, {images(shape), given({7, 11}, DType::i64)}, 1));
  }
  cases.push_back(
      one_op("row-major dropout", Dropout{0.5, 1, 2}, {uniform({3, 4, 5}), given({7, 11}, DType::i64)}, 1));
  cases.push_back(one_op("uniform", Uniform{3, 10, 5, 2}, {given({7, 11}, DType::i64)}));
  add_broadcasts(cases);
  add_binary_rows(cases);
  add_reduce_rows(cases);
  add_casts(cases);
  add_wide_ranges(cases);
  return cases;
}

}  // namespace trainer::test
