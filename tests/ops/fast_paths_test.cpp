#include <random>

#include "base/instruction_set.hpp"
#include "cpu/fast/paths.hpp"
#include "cpu/simd/kernels.hpp"
#include "ops/runner.hpp"

namespace trainer::test {
namespace {

using namespace graph;

using cpu::ConvPath;

/// Whether the convolution takes `path`. Always true for the baseline instruction set, which has no fast
/// paths.
bool takes(const ConvPath& path, const Shape& x, int64_t channels, const Conv& op,
           cpu::Pass pass = &ConvPath::forward, int threads = 2) {
  return cpu::simd::kernels() == nullptr ||
         &cpu::choose_path({op, {x}, op.window.output({x}, channels)}, pass, threads) == &path;
}

class Dice {
 public:
  int64_t operator()(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }

  /// Draws a window, and sets the height and width of `x` so that the window fits.
  Window window(Shape& x) {
    Dice& draw = *this;
    Window window;
    for (size_t axis = 0; axis < 2; ++axis) {
      window.size[axis] = draw(1, 4);
      window.stride[axis] = draw(1, 4);
      window.dilation[axis] = draw(1, 3);
      window.padding[axis] = draw(0, 4);
      x[axis + 2] = std::max<int64_t>(1, window.reach(axis) - 2 * window.padding[axis]) + draw(0, 6);
    }
    return window;
  }

 private:
  std::mt19937 random_{5};
};

void check_conv(const Shape& x, int64_t channels, const Conv& op, int threads) {
  const Window& w = op.window;
  const Case entry =
      one_op("conv", op,
             {images(x), images({channels, x[1] / op.groups, w.size[0], w.size[1]}), uniform({channels})}, 3);
  INFO(describe(entry), fmt::format(", stride {}x{}, padding {}x{}, dilation {}x{}", w.stride[0], w.stride[1],
                                    w.padding[0], w.padding[1], w.dilation[0], w.dilation[1]));
  const TracedCase traced(entry, TracedCase::Variant::plain);
  CAPTURE(threads);
  Runner(traced, {}, threads).check_against_reference(traced.initial, entry.tolerance);
}

}  // namespace

TEST_CASE("every instruction set but the baseline has fast paths") {
  CHECK((cpu::simd::kernels() == nullptr) == (instruction_set() == InstructionSet::baseline));
}

TEST_CASE("Winograd gives the reference's results, whether threads share tiles or channels") {
  const Conv same{{.size = {3, 3}, .padding = {1, 1}}};
  const std::vector<std::tuple<Shape, int64_t, Conv>> table{
      {{13, 21, 16, 15}, 27, same},
      {{2, 70, 8, 8}, 83, same},
      {{9, 35, 8, 8}, 40, same},
      {{2, 48, 14, 10}, 32, {{.size = {3, 3}}}},
      {{3, 64, 8, 10}, 72, {{.size = {3, 3}, .padding = {3, 2}}}},
      {{2, 40, 16, 11}, 48, {{.size = {3, 3}, .padding = {2, 3}, .dilation = {2, 3}}}},
      {{1, 14, 60, 60}, 70, same},
      {{3, 37, 15, 15}, 53, {{.size = {5, 5}, .padding = {2, 2}}}},
      {{2, 70, 14, 12}, 83, {{.size = {5, 5}, .padding = {2, 1}}}},
      {{2, 40, 20, 11}, 48, {{.size = {5, 5}, .padding = {0, 2}, .dilation = {2, 1}}}}};
  for (const auto& [x, channels, op] : table) {
    const std::string shape = to_string(x);
    CAPTURE(shape);
    CHECK(takes(cpu::winograd_path, x, channels, op));
    for (const int threads : {1, 2, 13}) check_conv(x, channels, op, threads);
  }
}

TEST_CASE("Winograd is left out where its transforms cost more than it saves") {
  const Conv same{{.size = {3, 3}, .padding = {1, 1}}};
  CHECK(takes(cpu::implicit_gemm_path, {64, 3, 32, 32}, 64, same));
  CHECK(takes(cpu::implicit_gemm_path, {64, 256, 2, 2}, 256, same));
  CHECK(takes(cpu::depthwise_path, {64, 64, 32, 32}, 64, {same.window, 64}));
}

TEST_CASE(
    "the batch-vectorised path gives the reference's results, in any number of bands and with lanes to "
    "spare") {
  const std::vector<std::tuple<Shape, int64_t, Conv>> table{
      {{16, 3, 32, 32}, 6, {{.size = {5, 5}}}},
      {{31, 7, 14, 14}, 7, {{.size = {5, 5}, .padding = {2, 2}}}},
      {{13, 4, 41, 150}, 1, {{.size = {3, 3}, .padding = {1, 1}}}},
      {{45, 2, 23, 19}, 5, {{.size = {7, 4}, .stride = {2, 1}, .padding = {3, 0}}}},
      {{15, 4, 30, 9}, 3, {{.size = {5, 5}, .stride = {3, 2}, .padding = {1, 2}, .dilation = {2, 1}}}},
      {{16, 3, 9, 12}, 2, {{.size = {3, 5}, .padding = {7, 6}, .dilation = {2, 1}}}}};
  for (const auto& [x, channels, op] : table) {
    const std::string shape = to_string(x);
    CAPTURE(shape);
    for (const int threads : {1, 2, 13}) {
      for (const cpu::Pass pass : {&ConvPath::forward, &ConvPath::input_gradient, &ConvPath::filter_gradient})
        CHECK(takes(cpu::batch_vectorised_path, x, channels, op, pass, threads));
      check_conv(x, channels, op, threads);
    }
  }
}

TEST_CASE("on random shapes the batch-vectorised path gives the reference's results" *
          doctest::skip(cpu::simd::kernels() == nullptr)) {
  Dice draw;
  int checked = 0;
  for (int round = 0; round < 600; ++round) {
    Shape x{draw(5, 35), draw(1, 9), 0, 0};
    const Conv op{draw.window(x)};
    const int64_t channels = draw(1, 14);
    const cpu::Pass pass = round % 2 == 0 ? &ConvPath::filter_gradient : &ConvPath::input_gradient;
    const int threads = 1 + round % 7;
    if (!takes(cpu::batch_vectorised_path, x, channels, op, pass, threads)) continue;
    check_conv(x, channels, op, threads);
    ++checked;
  }
  CHECK(checked >= 50);
}

TEST_CASE("the batch is not vectorised where that would cost more time or memory") {
  const Conv op{{.size = {5, 5}}};
  CHECK(takes(cpu::implicit_gemm_path, {2, 3, 32, 32}, 6, op));
  CHECK(takes(cpu::implicit_gemm_path, {64, 3, 32, 32}, 32, op));
  CHECK(takes(cpu::implicit_gemm_path, {64, 3, 32, 1024}, 6, op));
  CHECK(takes(cpu::implicit_gemm_path, {64, 4, 32, 32}, 6, {op.window, 2}));
  CHECK(takes(cpu::implicit_gemm_path, {64, 3, 64, 64}, 3, {{.size = {31, 31}, .padding = {15, 15}}}));
  CHECK(takes(cpu::implicit_gemm_path, {64, 2, 128, 80}, 2,
              {{.size = {3, 3}, .padding = {24, 24}, .dilation = {24, 24}}}));
  CHECK(takes(cpu::implicit_gemm_path, {16, 3, 1, 200}, 6, {{.size = {1, 5}}}, &ConvPath::forward, 13));
  CHECK(takes(cpu::implicit_gemm_path, {16, 24, 5, 5}, 10, op, &ConvPath::filter_gradient));
  CHECK(takes(cpu::implicit_gemm_path, {64, 128, 12, 12}, 6, op, &ConvPath::filter_gradient));
}

TEST_CASE("convolutions and max pools of random shapes give the reference's results") {
  Dice draw;
  for (int round = 0; round < 150; ++round) {
    Shape x{draw(1, 3), 0, 0, 0};
    Window window = draw.window(x);
    const bool is_depthwise = round % 4 == 0;
    const int64_t groups = is_depthwise ? draw(2, 70) : draw(1, 2);
    x[1] = groups * (is_depthwise ? 1 : draw(1, 40));
    check_conv(x, groups * (is_depthwise ? 1 : draw(1, 20)), {window, groups}, 1 + round % 7);

    window.dilation = {1, 1};
    for (size_t axis = 0; axis < 2; ++axis) {
      window.padding[axis] = std::min(window.padding[axis], window.size[axis] / 2);
      x[axis + 2] = std::max(x[axis + 2], window.size[axis]);
    }
    const TracedCase pool(one_op("max_pool", MaxPool{window}, {images(x)}, 1), TracedCase::Variant::plain);
    Runner(pool, {}).check_against_reference(pool.initial, 1e-6);
  }
}

TEST_CASE("depthwise convolutions give the reference's results, in slabs of images and of rows") {
  const std::vector<std::pair<Shape, Window>> table{{{7, 96, 11, 11}, {.size = {5, 5}, .padding = {2, 2}}},
                                                    {{2, 40, 61, 37}, {{3, 3}, {2, 2}, {1, 1}}},
                                                    {{1, 19, 90, 50}, {{3, 2}, {1, 3}, {4, 0}, {4, 1}}}};
  for (const auto& [x, window] : table) {
    for (const int threads : {1, 2, 13}) check_conv(x, x[1], {window, x[1]}, threads);
  }
}

TEST_CASE("products of one row, and large ones, give the reference's results") {
  for (const auto& [rows, depth, columns] :
       {std::tuple(1, 333, 131), std::tuple(1, 2, 1), std::tuple(157, 401, 370)}) {
    for (const bool transposes : {false, true}) {
      const Shape b = transposes ? Shape{columns, depth} : Shape{depth, columns};
      const TracedCase traced(one_op("matmul", MatMul{false, transposes},
                                     {uniform({rows, depth}), uniform(b), uniform({columns})}, 3),
                              TracedCase::Variant::plain);
      Runner(traced, {}, 3).check_against_reference(traced.initial, 1e-5);
    }
  }
}

TEST_CASE("computing batch norms again saves memory and changes no bit") {
  const auto build = [](const Values& in) {
    const auto norm = [&](Value x, const Values& residual) {
      x = emit(MatMul{}, {x, in[1]});
      Values operands{x, emit(BatchStatistics{}, {emit(Moments{}, {x})}), in[2], in[3]};
      operands.insert(operands.end(), residual.begin(), residual.end());
      return emit(BatchNorm{.eps = 1e-5F, .activation = Activation::relu}, operands);
    };
    Value x = in[0];
    for (int block = 0; block < 5; ++block) x = norm(norm(x, {}), {x});
    return Values{x};
  };
  const TracedCase traced({"", build, {uniform({256, 8}), uniform({8, 8}), uniform({8}), uniform({8})}, 4},
                          TracedCase::Variant::plain);
  const compiler::Options tight{.ample_bytes = 0};
  CHECK(compiler::compile(traced.graph, tight).arena_bytes <
        0.8 * compiler::compile(traced.graph, {}).arena_bytes);
  CHECK(Runner(traced, tight).run(traced.initial) == Runner(traced, {}).run(traced.initial));
}

}  // namespace trainer::test
