#include <algorithm>
#include <cmath>

#include "cpu/lowering.hpp"
#include "cpu/multiplier.hpp"
#include "cpu/parallel.hpp"
#include "cpu/softmax_row.hpp"

namespace trainer::cpu {
namespace {

struct TokenScore {
  double loss = 0;
  double negative_log_likelihood = 0;
  double right = 0;
};

/// Also replaces the logits with the loss's gradient.
TokenScore score_row(float* logits, int64_t classes, int32_t target, float smoothing) {
  const float largest = largest_of(logits, classes);
  const double own = logits[target] - largest;
  const bool is_right = own == 0 && largest_of(logits, target) < largest;
  const double mean = smoothing == 0 ? 0 : sum_of_lanes(classes, [&](int64_t c) {
                                             return logits[c] - largest;
                                           }) / static_cast<double>(classes);
  const double sum = exponentiate(logits, classes, largest, logits);
  const auto inverse = static_cast<float>(1 / sum);
  const float spread = smoothing / static_cast<float>(classes);
  for_each_lane(classes, [&](int64_t c) { logits[c] = logits[c] * inverse - spread; });
  logits[target] -= 1 - smoothing;
  return {std::log(sum) - (1 - smoothing) * own - smoothing * mean, std::log(sum) - own, is_right ? 1.0 : 0};
}

int64_t rows_in_chunk(const graph::LinearCrossEntropy& op, const LoweringContext& context) {
  // Each chunk packs the whole weight again, which few rows would not repay.
  constexpr int64_t max_logits = 16 << 20;
  constexpr int64_t least_rows = 128;
  constexpr int64_t most_rows = 1024;
  const int64_t fitting = std::clamp(max_logits / context.in[1].type.rows(), least_rows, most_rows);
  return std::min(context.in[0].type.rows(), op.chunk_rows > 0 ? op.chunk_rows : fitting);
}

/// Gathers the rows that have a target, so that the others cost nothing.
class TokenLossKernel {
 public:
  TokenLossKernel(const graph::LinearCrossEntropy& op, LoweringContext& context)
      : op_(op),
        in_(context.in),
        out_(context.out),
        classes_(in_[1].type.rows()),
        width_(in_[1].type.columns()),
        chunk_(rows_in_chunk(op, context)),
        multiplier_(context),
        gathered_(context.scratch(TensorType{{chunk_, width_}})),
        logits_(context.scratch(TensorType{{chunk_, classes_}})) {}

  void operator()() const {
    const int32_t* targets = in_[2].as<int32_t>();
    std::vector<int64_t> rows;
    for (int64_t row = 0; row < in_[0].type.rows(); ++row) {
      if (targets[row] != op_.ignore_index && targets[row] >= 0 && targets[row] < classes_)
        rows.push_back(row);
    }
    for (size_t gradient = 2; gradient < out_.size() && (gradient == 2 || rows.empty()); ++gradient)
      std::fill_n(out_[gradient].as(), out_[gradient].type.elements(), 0.0F);
    std::vector<TokenScore> scores(rows.size());
    const int64_t count = std::ssize(rows);
    if (count > 0) {
      for_each_block({0, count}, ceil_div(count, ceil_div(count, chunk_)), [&](Range chunk) {
        run_chunk(&rows[chunk.first], chunk.count, chunk.first == 0, &scores[chunk.first]);
      });
    }
    const auto total = [&](double TokenScore::*part) {
      return static_cast<float>(sum_of_lanes(count, [&](int64_t i) { return scores[i].*part; }));
    };
    *out_[0].as() = total(&TokenScore::loss);
    out_[1].as()[0] = total(&TokenScore::negative_log_likelihood);
    out_[1].as()[1] = total(&TokenScore::right);
  }

 private:
  void run_chunk(const int64_t* rows, int64_t count, bool is_first, TokenScore* scores) const {
    const MatrixView weight{in_[1].as(), classes_, width_, width_};
    const MatrixView hidden{gathered_.as(), count, width_, width_};
    const MatrixView logits{logits_.as(), count, classes_, classes_};
    for (int64_t i = 0; i < count; ++i) std::copy_n(in_[0].as() + rows[i] * width_, width_, hidden.row(i));
    multiplier_.on_all_threads(hidden, weight.transposed(), logits);
    for_each_item(count, 4 * classes_,
                  [=, targets = in_[2].as<int32_t>(), smoothing = op_.label_smoothing](int64_t i) {
                    scores[i] = score_row(logits.row(i), logits.columns, targets[rows[i]], smoothing);
                  });
    if (out_.size() > 3) {
      multiplier_.on_all_threads(logits.transposed(), hidden, {out_[3].as(), classes_, width_, width_},
                                 is_first ? Multiplier::Mode::overwrite : Multiplier::Mode::accumulate);
    }
    if (out_.size() < 3) return;
    multiplier_.on_all_threads(logits, weight, hidden);
    for (int64_t i = 0; i < count; ++i) std::copy_n(hidden.row(i), width_, out_[2].as() + rows[i] * width_);
  }

  graph::LinearCrossEntropy op_;
  std::vector<Operand> in_;
  std::vector<Operand> out_;
  int64_t classes_;
  int64_t width_;
  int64_t chunk_;
  Multiplier multiplier_;
  Operand gathered_;
  Operand logits_;
};

}  // namespace

Kernel lower(const graph::LinearCrossEntropy& op, LoweringContext& context) {
  return TokenLossKernel(op, context);
}

}  // namespace trainer::cpu
