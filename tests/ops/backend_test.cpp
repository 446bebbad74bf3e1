#include <set>

#include "compiler/compile.hpp"
#include "ops/backend_under_test.hpp"
#include "ops/reference/interpreter.hpp"
#include "ops/trial.hpp"
#include "support/checks.hpp"

namespace trainer::test {
namespace {

using Variant = Trial::Variant;

template <class Visit>
void visit_elements(HostTensor& tensor, const Visit& visit) {
  switch (tensor.type.dtype) {
    case DType::f32: return visit(tensor.as<float>());
    case DType::f64: return visit(tensor.as<double>());
    case DType::i32: return visit(tensor.as<int32_t>());
    case DType::i64: return visit(tensor.as<int64_t>());
    case DType::bf16:
    case DType::f16: throw std::logic_error("variables are never half precision");
  }
}

void write(runtime::Backend& backend, const graph::Variable& variable, const Numbers& values) {
  HostTensor tensor(variable.type);
  visit_elements(tensor, [&](auto elements) { std::copy(values.begin(), values.end(), elements.begin()); });
  backend.write(variable, tensor.data);
}

Numbers read(runtime::Backend& backend, const graph::Variable& variable) {
  HostTensor tensor(variable.type);
  backend.read(variable, tensor.data);
  Numbers values;
  visit_elements(tensor, [&](auto elements) { values.assign(elements.begin(), elements.end()); });
  return values;
}

/// A trial on the backend, with NaN wherever it may not rely on what memory holds.
class Runner {
 public:
  Runner(const Trial& trial, const compiler::Options& options) : trial_(trial) {
    const runtime::Plan plan = compiler::compile(trial.graph, options);
    graph::Storage storage = trial.storage;
    constexpr int64_t channels = 64;
    const Shape shape{static_cast<int64_t>(plan.arena_bytes / sizeof(float)) / channels + channels, channels};
    const graph::Variable nans = storage.add(storage.add_buffer("test"), {shape});
    graph::Graph poison;
    // The copy fills the arena, and moments of a half-precision tensor the backend's scratch memory.
    const graph::Value moments =
        emit(graph::Moments{}, {cast(emit(graph::Scale{}, {poison.load(nans)}), DType::bf16)});
    poison.store(storage.add(storage.add_buffer("test"), moments.type()), moments);

    backend_->allocate(storage);
    program_ = backend_->lower(plan);
    poison_ = backend_->lower(compiler::compile(std::move(poison), {}));
    write(*backend_, nans, Numbers(element_count(shape), NAN));
  }

  std::vector<Numbers> run(const reference::Tensors& initial) {
    for (size_t i = 0; i < initial.size(); ++i) write(*backend_, trial_.variables[i], initial[i].values);
    poison_->run();
    program_->run();
    std::vector<Numbers> results;
    for (const graph::Variable& variable : trial_.variables) results.push_back(read(*backend_, variable));
    return results;
  }

  /// Twice, because a GPU replays a graph from the second run on.
  void check_against_reference(const reference::Tensors& initial, double tolerance) {
    const reference::Tensors expected = reference::interpret(trial_.graph, initial);
    for (int repeat = 0; repeat < 2; ++repeat) {
      const std::vector<Numbers> actual = run(initial);
      for (size_t variable = 0; variable < actual.size(); ++variable) {
        CAPTURE(variable);
        const bool is_exact =
            expected[variable].type.dtype == DType::i32 || expected[variable].type.dtype == DType::i64;
        check_close(actual[variable], expected[variable].values, is_exact ? 0 : tolerance);
      }
    }
  }

 private:
  const Trial& trial_;
  std::unique_ptr<runtime::Backend> backend_ = make_backend_under_test();
  std::unique_ptr<runtime::Program> program_;
  std::unique_ptr<runtime::Program> poison_;
};

compiler::Options options_for(Variant variant, const Trial& trial) {
  if (variant == Variant::accumulating) return {.reduced_buffers = trial.gradients};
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
      const Trial trial(entry, variant);
      Runner(trial, options_for(variant, trial)).check_against_reference(trial.initial, entry.tolerance);
    }
  }
}

TEST_CASE("every op gives the reference's results in reduced precision") {
  for (const Case& entry : reduced_precision_cases()) {
    INFO(describe(entry));
    const Trial trial(entry, Variant::plain);
    Runner(trial, {}).check_against_reference(trial.initial, entry.tolerance);
  }
}

TEST_CASE("casts round to the nearest even and overflow to infinity") {
  const auto round_trip = [](DType dtype, const Numbers& values) {
    const auto build = [dtype](const graph::Values& in) {
      return graph::Values{cast(cast(in[0], dtype), DType::f32)};
    };
    const Trial trial({"", build, {given(values)}}, Variant::plain);
    return Runner(trial, {}).run(trial.initial)[trial.first_output];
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
  Cases cases = all_cases();
  cases.push_back(reduced_precision_cases().front());
  for (const Case& entry : cases) {
    const Trial trial(entry, Variant::accumulating);
    const runtime::Plan plan = compiler::compile(trial.graph, options_for(Variant::accumulating, trial));
    for (const graph::Node& node : plan.graph.nodes()) missing.erase(node.name());
  }
  CHECK_MESSAGE(missing.empty(), join({missing.begin(), missing.end()}));
}

TEST_CASE("a replayed program sees new weights") {
  for (const Case& entry : linear_cases()) {
    INFO(describe(entry));
    if (entry.inputs.size() < 2) continue;
    const Trial trial(entry, Variant::plain);
    Runner runner(trial, {});
    runner.run(trial.initial);
    reference::Tensors changed = trial.initial;
    changed[1] = uniform(changed[1].type.shape);
    runner.check_against_reference(changed, entry.tolerance);
  }
}

TEST_CASE("NaN passes through activations and pools, so that divergence shows") {
  using Kind = graph::Activation::Kind;
  const reference::Tensor input{{{1, 2, 2, 1}}, {1, NAN, 3, 2}};
  std::vector<graph::Op> ops{graph::MaxPool{{.size = {2, 2}}}, graph::MaxPool{{{2, 2}, {2, 2}}}};
  for (const Kind kind : {Kind::relu, Kind::leaky_relu, Kind::gelu, Kind::silu, Kind::sigmoid, Kind::tanh}) {
    ops.emplace_back(graph::Activation{kind});
  }
  for (size_t index = 0; index < ops.size(); ++index) {
    CAPTURE(index);
    const Trial trial(one_op("", ops[index], {input}), Variant::plain);
    const Numbers output = Runner(trial, {}).run(trial.initial)[trial.first_output];
    CHECK(std::count_if(output.begin(), output.end(), [](double value) { return std::isnan(value); }) == 1);
  }
}

TEST_CASE("an update is not finite if its loss or any gradient is not, clipped or not") {
  const graph::JudgeUpdate op{{{.count = 3}}, 1, 1};
  for (const Numbers& values :
       {Numbers{NAN, 1}, Numbers{INFINITY, 1}, Numbers{1, NAN}, Numbers{1, INFINITY}}) {
    const Trial trial(one_op("", op, {given({0, values[0], 0}), given({values[1]}), given({1}), given({1})}),
                      Variant::plain);
    const Numbers verdict = Runner(trial, {}).run(trial.initial)[trial.first_output];
    CHECK(verdict[2] == 0);
    CHECK(verdict[3] == 0);
  }
}

}  // namespace trainer::test
