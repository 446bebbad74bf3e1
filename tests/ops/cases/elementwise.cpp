#include "ops/cases/case.hpp"

namespace trainer::test {
namespace {

using namespace graph;

void add_activations(Cases& cases, const Shape& shape) {
  using Kind = Activation::Kind;
  // In the tails fp32 keeps only an absolute accuracy, which needs other values beside it as a scale.
  const double reach = element_count(shape) > 1 ? 6 : 1;
  for (size_t index = 0; index < kernels::activation_names.size(); ++index) {
    const auto kind = static_cast<Kind>(index);
    cases.push_back(one_op(std::string(kernels::activation_names[index]),
                           Activation{kind, kind == Kind::leaky_relu ? 0.2F : 0},
                           {uniform(shape, -reach, reach)}, 1));
  }
}

void add_broadcasts(Cases& cases) {
  const std::vector<std::pair<Shape, Shape>> pairs{{{3, 5}, {3, 5}},
                                                   {{5, 17, 13, 37}, {5, 17, 13, 37}},
                                                   {{5, 17, 13, 37}, {5, 1, 1, 37}},
                                                   {{3, 5, 7, 1}, {3, 5, 7, 19}},
                                                   {{3, 1, 7, 5}, {3, 4, 1, 1}},
                                                   {{3, 9, 7, 24}, {3, 1, 1, 24}},
                                                   {{1, 19}, {700, 19}},
                                                   {{1, 264}, {70, 264}},
                                                   {{1}, {1}}};
  for (const auto& [a, b] : pairs) {
    cases.push_back(one_op("add", Binary{Binary::Kind::add}, {uniform(a), uniform(b)}, 2));
    cases.push_back(one_op("multiply", Binary{Binary::Kind::multiply}, {uniform(a), uniform(b)}, 2));
  }
  cases.push_back({"one value used thrice",
                   [](const Values& in) { return Values{in[0] * in[0] + in[0]}; },
                   {uniform({3, 7})},
                   1});
}

}  // namespace

Cases elementwise_cases() {
  Cases cases{
      one_op("reshape", Reshape{{5, 21}}, {uniform({5, 3, 7})}, 1),
      one_op("transpose", Transpose{}, {uniform({3, 5, 7})}, 1),
      one_op("transpose", Transpose{}, {uniform({7, 49, 83})}, 1),
      one_op("concat", Concat{}, {uniform({3, 1}), uniform({3, 4})}, 2),
      one_op("concat", Concat{}, {uniform({5, 13, 11, 3}), uniform({5, 13, 11, 33}), uniform({5, 13, 11, 1})},
             3),
      one_op("concat", Concat{}, {uniform({3, 5, 8}), uniform({3, 5, 24})}, 2),
      one_op("all_reduce", AllReduce{}, {uniform({3, 7})}),
  };
  for (const Shape& shape : {Shape{1, 1}, Shape{3, 7}, Shape{3, 5, 7, 24}, Shape{5, 17, 13, 23}}) {
    add_activations(cases, shape);
    cases.push_back(one_op("scale", Scale{-0.75F}, {uniform(shape)}, 1));
    cases.push_back(one_op("clamp", Clamp{}, {uniform(shape), given({0.25})}));
    for (const float p : {0.3F, 1.0F}) {
      cases.push_back(one_op("dropout", Dropout{p, 42, 3}, {uniform(shape), given({7, 11}, DType::i64)}, 1));
    }
  }
  add_broadcasts(cases);
  return cases;
}

}  // namespace trainer::test
