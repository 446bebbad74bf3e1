#include "ops/cases/case.hpp"

namespace trainer::test {
namespace {

using namespace graph;
using kernels::Distance;
using kernels::Hyperparameters;
using kernels::Optimizer;

Case cross_entropy(const CrossEntropy& op, const Shape& logits, double reach) {
  const Input labels =
      uniform({element_count(logits) / logits[1]}, 0, static_cast<double>(logits[1]), DType::i32);
  return one_op("cross_entropy", op, {images(logits, -reach, reach), labels}, 1);
}

constexpr int64_t flat_size = 30'000;

/// The segments have gaps between them, which must not change, and one is large enough for several threads.
std::vector<Segment> segments(const Hyperparameters& settings) {
  Hyperparameters other = settings;
  other.lr /= 2;
  other.maximize = true;
  return {{7, 64, 0, 0, settings, 0}, {1, 128, 64, 2, other, 1}, {27'001, 256, 128, 1, settings, 3}};
}

Case step(Optimizer kind, const Hyperparameters& settings, size_t slots, double steps, double accepted = 1) {
  Inputs inputs{uniform({flat_size}), uniform({flat_size}), given({steps, steps, steps}, DType::i64),
                given({0.5}, DType::f64), given({2, 0.75, 1, accepted, 2})};
  const double most = steps == 0 ? 0 : 1;
  for (size_t slot = 0; slot < slots; ++slot) {
    // RMSprop's first slot is a mean of squares, which is never below the square of the mean.
    const bool holds_squares = slot == 0 && kind == Optimizer::rmsprop;
    inputs.push_back(holds_squares ? uniform({flat_size}, 1, 2)
                                   : uniform({flat_size}, slot == 0 ? -most : 0, most));
  }
  return one_op("optimizer_step", OptimizerStep{kind, segments(settings), 0.875F}, inputs);
}

Case check_gradients(float clip_value, float clip_norm, double has_targets) {
  // Chunks 2 and 10 are another rank's.
  const auto build = [=](const Values& in) {
    const Value squares = emit(SumSquares{segments({}), 11, clip_value}, {in[0], in[3]});
    return Values{emit(CheckGradients{clip_norm}, {squares, in[1], in[2], in[3]}), squares};
  };
  return {"check_gradients",
          build,
          {uniform({flat_size}, -0.01, 0.01), given({1}), given({has_targets}), given({2})}};
}

/// One input is computed in its place, and one must be copied because it is read again.
Case bucket() {
  const auto build = [](const Values& in) {
    const Value kept = in[1] * 3;
    const Value whole = emit(FillBucket{{256, 1024}, {{512}}}, {in[0] * 2, kept});
    return Values{whole * 5, emit(BucketView{1024, in[1].type()}, {whole}) + kept};
  };
  return {"bucket", build, {uniform({3, 7}), uniform({5, 13})}};
}

}  // namespace

Cases training_cases() {
  Cases cases{
      cross_entropy({.ignore_index = -100}, {1, 2}, 1),
      cross_entropy({.ignore_index = -100}, {7, 1001}, 5),
      cross_entropy({.ignore_index = -100}, {33, 10}, 120),
      cross_entropy({0.125F, 2, {1, 2, 0.5F, 3, 0}}, {3, 5, 17, 13}, 3),
      bucket(),
      check_gradients(no_limit, no_limit, 1),
      check_gradients(0.005F, 0.25F, 1),
      check_gradients(no_limit, 100, 0),
      step(Optimizer::sgd, {.lr = 0.5, .momentum = 0.9}, 1, 3, 0),
  };
  for (const Distance kind : {Distance::squared, Distance::absolute, Distance::logistic}) {
    for (const Shape& shape : {Shape{3, 1}, Shape{5, 23, 17, 13}}) {
      cases.push_back(
          one_op("distance", PointwiseLoss{kind}, {images(shape, -4, 4), uniform(shape, 0, 1)}, 1));
    }
    cases.push_back(one_op("far distance", PointwiseLoss{kind}, {given({-100, 100}), given({1, 0})}, 1));
  }
  for (const double accepted : {0, 1}) {
    for (const int64_t size : {int64_t{7}, flat_size})
      cases.push_back(
          one_op("update_ema", UpdateEma{},
                 {uniform({size}), uniform({size}), given({1, 1, 1, accepted, 1}), given({0.25})}));
  }
  for (const unsigned momentum : {0, 1}) {
    for (const unsigned centered : {0, 1}) {
      const Hyperparameters settings{.lr = 0.5,
                                     .weight_decay = 0.1,
                                     .momentum = 0.9 * momentum,
                                     .eps = 1e-2,
                                     .alpha = 0.9,
                                     .centered = centered == 1};
      cases.push_back(step(Optimizer::rmsprop, settings, 1 + momentum + centered, 6));
    }
  }
  for (const double steps : {0, 6}) {
    cases.push_back(step(Optimizer::sgd, {.lr = 0.5, .weight_decay = 0.1}, 0, steps));
    cases.push_back(
        step(Optimizer::sgd, {.lr = 0.5, .weight_decay = 0.1, .momentum = 0.9, .dampening = 0.3}, 1, steps));
    cases.push_back(step(Optimizer::sgd, {.lr = 0.5, .momentum = 0.8, .nesterov = true}, 1, steps));
    for (const Optimizer kind : {Optimizer::adam, Optimizer::adamw}) {
      for (const bool amsgrad : {false, true}) {
        const Hyperparameters settings{
            .lr = 0.5, .weight_decay = 0.1, .beta1 = 0.9, .beta2 = 0.99, .eps = 1e-2, .amsgrad = amsgrad};
        cases.push_back(step(kind, settings, amsgrad ? 3 : 2, steps));
      }
    }
  }
  return cases;
}

}  // namespace trainer::test
