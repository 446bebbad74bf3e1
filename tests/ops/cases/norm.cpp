#include "ops/cases/case.hpp"

namespace trainer::test {
namespace {

using namespace graph;

Value statistics_of(Value x) { return x.graph().add(Moments{}, {x})[1]; }

Case batch_norm(const Shape& shape, const BatchNorm& op, bool residual) {
  // The other activations bend further from zero.
  const double spread = op.activation > Activation::relu ? 4 : 1;
  Inputs inputs{images(shape, -1, 3), uniform({shape[1]}, -spread, spread),
                uniform({shape[1]}, -spread, spread)};
  if (residual) inputs.push_back(images(shape));
  const auto build = [op](Values in) {
    in.insert(in.begin() + 1, statistics_of(in[0]));
    return Values{emit(op, in), in[1]};
  };
  const std::string_view activation =
      op.activation == Activation::none ? "none" : row_of(function_of(op.activation)).name;
  return {fmt::format("batch norm, activation {}", activation), build, inputs, inputs.size()};
}

/// The result has two readers, as the output of a residual block does.
Case residual_block(const Shape& shape) {
  const auto build = [](const Values& in) {
    const Value y =
        emit(BatchNorm{1e-5F, false, Activation::relu}, {in[0], statistics_of(in[0]), in[1], in[2], in[3]});
    return Values{concat({y, y}, 0)};
  };
  Case entry{"residual block",
             build,
             {images(shape, -1, 3), uniform({shape[1]}), uniform({shape[1]}), images(shape)},
             4};
  entry.rounds_once = false;
  return entry;
}

Case frozen_norm(const Shape& shape) {
  const Shape channels{shape[1]};
  const auto build = [](const Values& in) {
    return Values{emit(BatchNorm{1e-3F}, {in[0], emit(StoredStatistics{}, {in[3], in[4]}), in[1], in[2]})};
  };
  return {"norm with stored statistics",
          build,
          {images(shape), uniform(channels), uniform(channels), uniform(channels), uniform(channels, 0.5, 2)},
          3};
}

Case update_running_stats(double accepted) {
  return one_op("update_running_stats", UpdateRunningStats{0.1, 2},
                {uniform({7}), uniform({7}), given({5}, DType::i64), uniform({2, 7}), given({3}),
                 given({1, 1, 1, accepted, 1})});
}

Values variance(const Values& in) { return {emit(Slice{0, 1, 1}, {statistics_of(in[0])})}; }

Values running_stats_delta(const Values& in) {
  return {emit(RunningStatsDelta{0.2, 2, 1}, {statistics_of(in[0]), in[1], in[2]})};
}

}  // namespace

Cases norm_cases() {
  Cases cases{
      {"a small variance beside a large mean", variance, {images({9, 3, 31, 29}, 999, 1001)}},
      {"statistics of an empty batch",
       [](const Values& in) { return Values{statistics_of(in[0])}; },
       {uniform({0, 5})}},
      {"running_stats_delta", running_stats_delta, {uniform({5, 7}), given({3}), given({1})}},
      // So many rows that each GPU thread runs its loop more than once.
      {"statistics of many rows",
       [](const Values& in) { return Values{statistics_of(in[0])}; },
       {uniform({41'003, 17})}},
      {"statistics from moments",
       [](const Values& in) { return Values{emit(BatchStatistics{}, {emit(Moments{}, in)})}; },
       {images({3, 70, 2, 5})}},
      update_running_stats(1),
      update_running_stats(0),
  };
  for (const Shape& shape :
       {Shape{5, 1}, Shape{7, 131}, Shape{3, 32, 9, 7}, Shape{2, 264, 5, 5}, Shape{5, 37, 17, 13}}) {
    for (const Activation activation : {Activation::none, Activation::relu}) {
      for (const bool residual : {false, true})
        cases.push_back(batch_norm(shape, {1e-5F, false, activation}, residual));
    }
    cases.push_back(batch_norm(shape, {.eps = 0.1F, .pooled = true}, false));
    cases.push_back(frozen_norm(shape));
    cases.push_back(residual_block(shape));
  }
  // These are small, because among many values one lands within rounding of a jump in the slope.
  for (const Activation activation : {Activation::relu6, Activation::hardswish, Activation::silu}) {
    for (const Shape& shape : {Shape{7, 131}, Shape{3, 32, 3, 5}})
      cases.push_back(batch_norm(shape, {1e-5F, false, activation}, false));
  }
  for (const bool centers : {false, true}) {
    const char* name = centers ? "layer norm" : "rms norm";
    for (const Shape& shape : {Shape{3, 5}, Shape{2, 7, 64}, Shape{70, 531}, Shape{2, 4203}}) {
      for (Inputs inputs{uniform(shape, -1, 3)}; inputs.size() <= 3;
           inputs.push_back(uniform({shape.back()})))
        cases.push_back(one_op(name, LayerNorm{1e-3F, centers}, inputs, inputs.size()));
    }
    cases.push_back(one_op(fmt::format("frozen {}", name), LayerNorm{1e-3F, centers},
                           {uniform({9, 40}), uniform({40})}, 1));
  }
  cases.push_back(one_op("softmax", Softmax{1}, {uniform({9, 131}, -5, 5)}, 1));
  cases.push_back(one_op("softmax of large values", Softmax{1}, {uniform({3, 5}, 1000, 1003)}));
  for (const size_t axis : {1, 2, 3})
    cases.push_back(
        one_op(fmt::format("softmax on axis {}", axis), Softmax{axis}, {images({2, 5, 3, 4}, -2, 2)}, 1));
  return cases;
}

}  // namespace trainer::test
