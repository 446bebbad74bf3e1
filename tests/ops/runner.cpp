#include "ops/runner.hpp"

#include <cmath>

#include "ops/reference/interpreter.hpp"

namespace trainer::test {
namespace {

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

}  // namespace

Runner::Runner(const Trial& trial, const compiler::Options& options, int threads)
    : trial_(trial), backend_(make_backend_under_test(threads)) {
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

std::vector<Numbers> Runner::run(const reference::Tensors& initial) {
  for (size_t i = 0; i < initial.size(); ++i) write(*backend_, trial_.variables[i], initial[i].values);
  poison_->run();
  program_->run();
  std::vector<Numbers> results;
  results.reserve(trial_.variables.size());
  for (const graph::Variable& variable : trial_.variables) results.push_back(read(*backend_, variable));
  return results;
}

void Runner::check_against_reference(const reference::Tensors& initial, double tolerance) {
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

}  // namespace trainer::test
