#include "train/metrics.hpp"

#include <cmath>

#include "support/folder.hpp"
#include "unit/block.hpp"

namespace trainer::test {
namespace {

train::Evaluation score(const std::string& loss, const HostTensor& outputs,
                        const std::vector<float>& targets) {
  const auto scorer =
      train::make_scorer(model::Loss(Block("loss: " + loss).keys().require("loss"), false), outputs.type);
  scorer->add(outputs, targets);
  train::Evaluation evaluation{{.figures = scorer->figures()}};
  scorer->add_details(evaluation);
  return evaluation;
}

Numbers values_of(const train::Figures& figures, const Strings& names) {
  Numbers values;
  for (const std::string& name : names) values.push_back(train::figure(figures, name));
  return values;
}

}  // namespace

TEST_CASE("classification metrics leave out ignored targets") {
  Numbers logits;
  for (int row = 0; row < 5; ++row) logits.insert(logits.end(), {6, 5, 4, 3, 2, 1});
  const train::Evaluation result = score("{}", float_tensor({5, 6}, logits), {0, 0, 4, 5, -100});
  CHECK(values_of(result.row.figures, {"accuracy", "top5_accuracy"}) == Numbers{0.5, 0.75});
  CHECK(values_of(result.classes[0].figures, {"precision", "recall"}) == Numbers{0.5, 1});
  CHECK(result.confusion[4] == std::vector<int64_t>{1, 0, 0, 0, 0, 0});
}

TEST_CASE("mIoU averages over the classes that occur") {
  const HostTensor logits = float_tensor({1, 2, 2, 3}, {1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 1, 0});
  check_close(values_of(score("{}", logits, {0, 1, 1, 1}).row.figures, {"miou", "pixel_accuracy"}),
              {7.0 / 12, 0.75}, 1e-12);
}

TEST_CASE("regression and binary metrics") {
  const HostTensor outputs = float_tensor({4, 1}, {-1, 2, 3, 7});
  check_close(values_of(score("{type: mse}", outputs, {0, 2, 4, 6}).row.figures, {"mae", "rmse", "r2"}),
              {0.75, std::sqrt(0.75), 0.85}, 1e-12);
  const train::Evaluation binary = score("{type: bce_with_logits}", outputs, {0, 1, 1, 0});
  CHECK(train::figure(binary.row.figures, "accuracy") == 0.75);
  CHECK(binary.confusion == std::vector<std::vector<int64_t>>{{1, 1}, {0, 2}});
}

}  // namespace trainer::test
