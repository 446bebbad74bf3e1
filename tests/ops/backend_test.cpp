#include <set>

#include "compiler/compile.hpp"
#include "ops/runner.hpp"
#include "ops/traced_case.hpp"
#include "support/checks.hpp"

namespace trainer::test {
namespace {

using Variant = TracedCase::Variant;

compiler::Options options_for(Variant variant, const TracedCase& traced) {
  if (variant == Variant::accumulating) return {.reduced_buffers = traced.gradients};
  return {.optimize = variant != Variant::plain};
}

constexpr std::array variants{Variant::plain, Variant::in_arena, Variant::accumulating};

template <class... Kind>
std::set<std::string_view> names_in(const std::variant<Kind...>& /*op*/) {
  return {Kind::name...};
}

}  // namespace

TEST_CASE("every op gives the reference's results, and leaves its inputs alone") {
  for (const Case& entry : all_cases()) {
    for (const Variant variant : variants) {
      INFO(describe(entry), ", variant ", static_cast<int>(variant));
      const TracedCase traced(entry, variant);
      Runner(traced, options_for(variant, traced)).check_against_reference(traced.initial, entry.tolerance);
    }
  }
}

TEST_CASE("every op gives the reference's results in reduced precision") {
  for (const Case& entry : reduced_precision_cases()) {
    INFO(describe(entry));
    const TracedCase traced(entry, Variant::plain);
    Runner(traced, {}).check_against_reference(traced.initial, entry.tolerance);
  }
}

TEST_CASE("fusing a chain changes no bit, whatever its precisions") {
  const auto build = [](const graph::Values& in) {
    const graph::Value narrow = unary(graph::Unary::Kind::gelu, cast(in[0] * in[1], DType::bf16));
    return graph::Values{cast(cast(narrow * narrow + in[0], DType::f16) * 3, DType::f32),
                         cast(narrow, DType::f32)};
  };
  for (const int64_t width : {7, 24}) {
    const TracedCase traced({"", build, {uniform({301, width}), uniform({1, width})}, 2}, Variant::in_arena);
    CHECK(Runner(traced, {}).run(traced.initial) == Runner(traced, {.optimize = false}).run(traced.initial));
  }
}

TEST_CASE("a case's inputs depend on its own name and on nothing drawn before") {
  const auto inputs_of = [](const std::string& name) {
    return one_op(name, graph::Unary{}, {uniform({5})}).inputs[0].values;
  };
  const Numbers first = inputs_of("a");
  CHECK(inputs_of("b") != first);
  CHECK(inputs_of("a") == first);
}

TEST_CASE("casts round to the nearest even and overflow to infinity") {
  const auto round_trip = [](DType dtype, const Numbers& values) {
    const auto build = [dtype](const graph::Values& in) {
      return graph::Values{cast(cast(in[0], dtype), DType::f32)};
    };
    const TracedCase traced({"", build, {given(values)}}, Variant::plain);
    return Runner(traced, {}).run(traced.initial)[traced.first_output];
  };
  CHECK(round_trip(DType::bf16, {1 + 0x1p-8, 1 + 0x3p-8, -1 - 0x1.01p-8, 0x1.FFp127, -INFINITY, 0x1p-100}) ==
        Numbers{1, 1 + 0x1p-6, -1 - 0x1p-7, INFINITY, -INFINITY, 0x1p-100});
  CHECK(
      round_trip(DType::f16, {1 + 0x1p-11, 1 + 0x3p-11, 65519, -65520, 1e9, 0x1p-25, -0x3p-25, 0x7FFp-25}) ==
      Numbers{1, 1 + 0x1p-9, 65504, -INFINITY, INFINITY, 0, -0x1p-23, 0x1p-14});
  for (const DType dtype : {DType::bf16, DType::f16}) CHECK(std::isnan(round_trip(dtype, {NAN})[0]));
}

TEST_CASE("the table reaches every op") {
  std::set<std::string_view> missing = names_in(graph::Op());
  // These need several ranks.
  for (const std::string_view name :
       {graph::StartGather::name, graph::StartReduceScatter::name, graph::Wait::name})
    missing.erase(name);
  Cases cases = all_cases();
  cases.push_back(reduced_precision_cases().front());
  for (const Case& entry : cases) {
    const TracedCase traced(entry, Variant::accumulating);
    const runtime::Plan plan = compiler::compile(traced.graph, options_for(Variant::accumulating, traced));
    for (const graph::Node& node : plan.graph.nodes())
      missing.erase(std::visit([](const auto& op) { return op.name; }, node.op));
  }
  CHECK_MESSAGE(missing.empty(), join({missing.begin(), missing.end()}));
}

TEST_CASE("a replayed program sees new weights") {
  for (const Case& entry : linear_cases()) {
    INFO(describe(entry));
    if (entry.inputs.size() < 2) continue;
    const TracedCase traced(entry, Variant::plain);
    Runner runner(traced, {});
    runner.run(traced.initial);
    reference::Tensors changed = traced.initial;
    changed[1].values = uniform(changed[1].type.shape).draw(describe(entry) + ", changed").values;
    runner.check_against_reference(changed, entry.tolerance);
  }
}

TEST_CASE("NaN passes through activations, pools and reductions, so that divergence shows") {
  const Input input{{{{1, 1, 2, 2}}, {1, NAN, 3, 2}}};
  std::vector<graph::Op> ops{graph::MaxPool{{.size = {2, 2}}}, graph::MaxPool{{{2, 2}, {2, 2}}}};
  for (const kernels::UnaryRow& row : kernels::unary_rows) ops.emplace_back(graph::Unary{row.kind, 1});
  for (const kernels::ReduceRow& row : kernels::reduce_rows)
    ops.emplace_back(graph::Reduce{row.kind, {2, 3}});
  ops.emplace_back(graph::Reduce{kernels::Reduce::amax, {2}});
  for (size_t index = 0; index < ops.size(); ++index) {
    CAPTURE(index);
    const TracedCase traced(one_op("", ops[index], {input}), Variant::plain);
    const Numbers output = Runner(traced, {}).run(traced.initial)[traced.first_output];
    CHECK(std::count_if(output.begin(), output.end(), [](double value) { return std::isnan(value); }) == 1);
  }
}

TEST_CASE("an id outside its table gives NaN, and no gradient") {
  const TracedCase traced(
      one_op("", graph::Embedding{}, {uniform({3, 1}), given({3, -1, 1e12}, DType::i64)}, 1), Variant::plain);
  const std::vector<Numbers> results = Runner(traced, {}).run(traced.initial);
  for (const double value : results[traced.first_output]) CHECK(std::isnan(value));
  CHECK(results[traced.gradients[0]] == Numbers{0, 0, 0});
}

TEST_CASE("an update is not finite if its loss or any gradient is not, clipped or not") {
  const auto build = [](const graph::Values& in) {
    const graph::Value squares = emit(graph::SumSquares{{{.count = 3}}, 1, 1}, {in[0], in[3]});
    return graph::Values{emit(graph::CheckGradients{1}, {squares, in[1], in[2], in[3]})};
  };
  for (const Numbers& values :
       {Numbers{NAN, 1}, Numbers{INFINITY, 1}, Numbers{1, NAN}, Numbers{1, INFINITY}}) {
    const TracedCase traced(
        {"", build, {given({0, values[0], 0}), given({values[1]}), given({1}), given({1})}}, Variant::plain);
    const Numbers status = Runner(traced, {}).run(traced.initial)[traced.first_output];
    CHECK(status[2] == 0);
    CHECK(status[3] == 0);
  }
}

}  // namespace trainer::test
