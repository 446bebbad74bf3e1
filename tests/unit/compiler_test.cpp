#include <numeric>

#include "compiler/compile.hpp"
#include "compiler/passes.hpp"
#include "cpu/backend.hpp"
#include "graph/autodiff.hpp"
#include "support/checks.hpp"

namespace trainer::test {
namespace {

using namespace graph;

std::string names(const Graph& graph) {
  Strings found;
  for (const Node& node : graph.nodes()) {
    if (!node.is_view()) found.emplace_back(node.name());
  }
  return join(found, " ");
}

struct Sketch {
  Graph graph;
  Storage storage;
  BufferId buffer = storage.add_buffer("test");

  Value input(const Shape& shape) { return graph.load(storage.add(buffer, {shape})); }
  Value images(const Shape& shape) {
    return graph.load(storage.add(buffer, TensorType{shape}.channels_last()));
  }
  void keep(Value value) { graph.store(storage.add(buffer, {value.shape()}), value); }
  void keep_images(Value value) { graph.store(storage.add(buffer, value.type().channels_last()), value); }
  std::string compiled() const { return names(compiler::compile(graph, {}).graph); }
};

}  // namespace

TEST_CASE("a batch norm takes in the add and ReLU behind it unless its own output is needed") {
  for (const bool needed : {false, true}) {
    Sketch s;
    const Value x = s.input({4, 8});
    const Value norm = emit(BatchNorm{}, {x, s.input({3, 8}), s.input({8}), s.input({8})});
    s.keep(emit(Unary{}, {x + norm}));
    if (needed) s.keep(norm);
    compiler::simplify_forward(s.graph, {});
    CHECK(names(compiler::compile(s.graph, {}).graph) ==
          (needed ? "batch_norm add+relu store store" : "batch_norm store"));
  }
}

TEST_CASE("a batch norm takes in other activations, but not past an add") {
  for (const bool adds : {false, true}) {
    Sketch s;
    const Value x = s.input({4, 8});
    const Value norm = emit(BatchNorm{}, {x, s.input({3, 8}), s.input({8}), s.input({8})});
    s.keep(emit(Unary{Unary::Kind::silu}, {adds ? x + norm : norm}));
    compiler::simplify_forward(s.graph, {});
    CHECK(names(compiler::compile(s.graph, {}).graph) ==
          (adds ? "batch_norm add+silu store" : "batch_norm store"));
  }
}

TEST_CASE("what depends on no variable is computed once and in the layout that its reader needs") {
  HostTensor numbers({{1, 2, 1, 2}});
  std::iota(numbers.as<float>().begin(), numbers.as<float>().end(), 1.0F);
  Sketch s;
  const Value given = s.graph.add(Constant{std::make_shared<const HostTensor>(numbers)})[0];
  s.keep_images(given * given + 1);
  s.keep(s.input({3, 2, 1, 2}) * 2);
  const Graph folded = compiler::compile(s.graph, {.evaluate = cpu::evaluate}).graph;
  REQUIRE(names(folded) == "constant store scale store");
  const auto values = folded.nodes()[0].as<Constant>()->values->as<float>();
  CHECK(std::vector(values.begin(), values.end()) == std::vector<float>{2, 10, 5, 17});
}

TEST_CASE("folding constants leaves the collectives of a rank with no samples") {
  Sketch s;
  const Value empty = s.input({0, 2});
  const Value total = emit(AllReduce{}, {reduce(Reduce::Kind::sum, empty, {0}) + 1});
  s.keep(reduce(Reduce::Kind::sum, empty * total, {0}));
  CHECK(count_occurrences(names(compiler::compile(s.graph, {.evaluate = cpu::evaluate}).graph),
                          "all_reduce") == 1);
}

TEST_CASE("a broadcast or large constant is not kept") {
  for (const int64_t size : {4, 2 << 20}) {
    Sketch s;
    const Value broadcast = expand(zeros(s.graph, {{1}}) + 1, {size});
    s.keep(size == 4 ? broadcast : broadcast * 2);
    CHECK(names(compiler::compile(s.graph, {.evaluate = cpu::evaluate}).graph) ==
          (size == 4 ? "constant expand store" : "constant expand scale store"));
  }
}

TEST_CASE("permutes around a linear layer cancel in a convolutional network") {
  Sketch s;
  const Value filters = s.images({8, 8, 1, 1});
  const Value pixels =
      reshape(permute(emit(Conv{}, {s.images({2, 8, 3, 5}), filters}), {0, 2, 3, 1}), {30, 8});
  const Value mixed = reshape(emit(MatMul{}, {pixels, s.input({8, 8})}), {2, 3, 5, 8});
  s.keep_images(emit(Conv{}, {emit(Unary{}, {permute(mixed, {0, 3, 1, 2})}), filters}));
  CHECK(s.compiled() == "conv matmul relu conv store");
}

TEST_CASE("a layout is copied once for all its readers and only where the order differs") {
  for (const int64_t channels : {1, 3}) {
    Sketch s;
    const Value x = s.input({2, channels, 4, 4});
    s.keep_images(emit(MaxPool{}, {x}) + emit(AvgPool{}, {x}));
    CHECK(s.compiled().starts_with("contiguous") == (channels > 1));
    CHECK(count_occurrences(s.compiled(), "contiguous") == (channels > 1 ? 1 : 0));
  }
}

TEST_CASE("nodes keep their layer's scope in the backward pass and no gradient passes a detach") {
  Sketch s;
  const Values sources{s.input({1}), s.input({1})};
  s.graph.enter_scope("head");
  const Value loss = emit(Unary{}, {sources[0]}) * detach(sources[1]);
  s.graph.enter_scope("");
  CHECK(reached_by_gradient(loss)[sources[0].id()]);
  CHECK(!reached_by_gradient(loss)[sources[1].id()]);
  differentiate(loss, s.input({1}), sources, [&](size_t index, Value gradient) {
    CHECK(index == 0);
    s.keep(gradient);
  });
  check_contains(listing(s.graph), {"relu_grad("});
  for (const Node& node : s.graph.nodes()) {
    if (node.as<UnaryGrad>() != nullptr) CHECK(node.scope == "head");
  }
}

TEST_CASE("only sums become zeros on an empty batch") {
  Sketch s;
  const Value empty = s.input({0, 4});
  s.keep(concat({reduce(Reduce::Kind::sum, empty * 2, {0}), empty, s.input({1, 4})}, 0));
  CHECK(s.compiled().ends_with("zeros concat store"));
  CHECK_THROWS_AS(reduce(Reduce::Kind::amax, empty, {0}), ShapeError);
}

TEST_CASE("buckets start as soon as they are full and are awaited at the end") {
  Sketch s;
  const Value x = s.input({64}) * 2;
  for (int i = 0; i < 3; ++i) s.keep(x);
  compiler::reduce_in_buckets(s.graph, {s.buffer}, 512);
  CHECK(names(s.graph) == "scale store store start_reduce store start_reduce finish_reduce");
}

TEST_CASE("a chain of element-wise ops is fused up to a reader of one of its results") {
  Sketch s;
  const Value x = s.input({4, 8});
  const Value hidden = emit(Unary{}, {x * s.input({8})});
  const Value sum = reduce(Reduce::Kind::sum, hidden, {0});
  const Value kept = hidden + x;
  s.keep(kept * 2 + sum);
  s.keep(kept);
  CHECK(s.compiled() == "mul+relu sum add+scale+add store store");
}

TEST_CASE("the gradients of slices become one concat unless they overlap") {
  for (const int64_t second : {2, 1}) {
    Sketch s;
    const Value x = s.input({3, 4});
    const Value y = concat({emit(Slice{1, 0, 2}, {x}), emit(Slice{1, second, 2}, {x})}, 0);
    differentiate(y, s.input(y.shape()), {x}, [&](size_t /*index*/, Value gradient) { s.keep(gradient); });
    CHECK(count_occurrences(s.compiled(), "concat") == (second == 2 ? 1 : 2));
    CHECK(count_occurrences(s.compiled(), "zeros") == (second == 2 ? 0 : 3));
  }
}

TEST_CASE("a residual block's batch norm adds its incoming gradients") {
  Sketch s;
  const Value x = s.input({4, 8});
  const Value y = emit(BatchNorm{.activation = Activation::relu},
                       {x, s.input({3, 8}), s.input({8}), s.input({8}), s.input({4, 8})});
  differentiate(y + y, s.input({4, 8}), {x}, [&](size_t /*index*/, Value gradient) { s.keep(gradient); });
  CHECK(s.compiled() == "batch_norm batch_norm_residual_grads batch_norm_grad store");
}

TEST_CASE("the casts of weights run together, and so do those of their gradients") {
  Sketch s;
  const Values weights{s.input({8, 8}), s.input({8, 8})};
  Value y = s.graph.load(s.storage.add(s.buffer, {{8, 8}, DType::bf16}));
  const Value seed = y;
  for (const Value& weight : weights) y = emit(MatMul{}, {y, cast(weight, DType::bf16)});
  differentiate(y, seed, weights, [&](size_t /*index*/, Value gradient) { s.keep(gradient); });
  CHECK(s.compiled() == "cast cast matmul matmul matmul matmul cast cast store store");
}

TEST_CASE("a chain reuses its memory only when optimised") {
  Sketch s;
  Value x = s.input({8, 8});
  for (int i = 0; i < 10; ++i) x = emit(MatMul{}, {x, x});
  s.keep(x);
  CHECK(compiler::compile(s.graph, {}).arena_bytes == 2 * x.type().bytes());
  CHECK(compiler::compile(s.graph, {.optimize = false}).arena_bytes == 10 * x.type().bytes());
}

}  // namespace trainer::test
