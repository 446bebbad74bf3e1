#include "cpu/lowering.hpp"
#include "cpu/row_sums.hpp"

namespace trainer::cpu {
namespace {

/// Each step is done for all rows of a group before the next. A step of one short row would mostly wait for
/// the step before it.
constexpr int64_t rows_per_group = 8;
using PerRow = std::array<float, rows_per_group>;

/// How a tensor's rows are grouped. A group stays in the L1 cache.
struct RowGroups {
  int64_t rows;
  int64_t width;
  int64_t size = std::clamp<int64_t>(2048 / width, 1, rows_per_group);

  int64_t count() const { return ceil_div(rows, size); }
  Range operator[](int64_t group) const { return {group * size, std::min(size, rows - group * size)}; }
};

/// The mean of term(row, column) in each row of a group.
template <class Term>
PerRow row_means(int64_t rows, int64_t width, const Term& term) {
  PerRow means{};
  for (int64_t row = 0; row < rows; ++row)
    means[row] = sum_of_floats(width, [&](int64_t i) { return term(row, i); }) / static_cast<float>(width);
  return means;
}

/// The normalised values of a group of rows.
class NormalizedRows {
 public:
  NormalizedRows(const graph::LayerNorm& op, const float* x, int64_t rows, int64_t width)
      : x_(x), width_(width) {
    if (op.centers) {
      // A row's first element is taken off before summing, so that a large mean costs no digits.
      means_ =
          row_means(rows, width, [=](int64_t row, int64_t i) { return x[row * width + i] - x[row * width]; });
      for (int64_t row = 0; row < rows; ++row) means_[row] += x[row * width];
    }
    const PerRow variances =
        row_means(rows, width, [this](int64_t row, int64_t i) { return centred(row, i) * centred(row, i); });
    for_each_lane(rows_per_group,
                  [&](int64_t row) { scales_[row] = kernels::inverse_deviation(variances[row], op.eps); });
  }

  float scale(int64_t row) const { return scales_[row]; }
  float operator()(int64_t row, int64_t i) const { return centred(row, i) * scales_[row]; }

 private:
  float centred(int64_t row, int64_t i) const { return x_[row * width_ + i] - means_[row]; }

  const float* x_;
  int64_t width_;
  PerRow means_{};
  PerRow scales_;
};

template <class Body>
void for_each_in_rows(int64_t rows, int64_t width, const Body& body) {
  for (int64_t row = 0; row < rows; ++row) for_each_lane(width, [&](int64_t i) { body(row, i); });
}

const float* data_or_null(const std::vector<Operand>& operands, size_t index) {
  return index < operands.size() ? operands[index].as() : nullptr;
}

struct GroupGradient {
  graph::LayerNorm op;
  RowGroups groups;
  const float* all_dy;
  const float* all_x;
  const float* weight;
  float* all_dx;

  /// Writes the gradient of x. It adds those of the weight and bias to `sums`, unless that is null.
  void operator()(int64_t group, float* sums = nullptr) const {
    const int64_t rows = groups[group].count;
    const int64_t width = groups.width;
    const int64_t first = groups[group].first * width;
    const float* dy = all_dy + first;
    float* dx = all_dx + first;
    const NormalizedRows y(op, all_x + first, rows, width);
    if (sums != nullptr) {
      for_each_in_rows(rows, width, [&](int64_t row, int64_t i) {
        sums[i] += dy[row * width + i] * y(row, i);
        sums[width + i] += dy[row * width + i];
      });
    }
    if (weight != nullptr) {
      for_each_in_rows(rows, width, [&](int64_t row, int64_t i) {
        dx[row * width + i] = dy[row * width + i] * weight[i];
      });
      dy = dx;
    }
    const auto incoming = [=](int64_t row, int64_t i) { return dy[row * width + i]; };
    const PerRow offsets = op.centers ? row_means(rows, width, incoming) : PerRow{};
    const PerRow slopes =
        row_means(rows, width, [&](int64_t row, int64_t i) { return incoming(row, i) * y(row, i); });
    for_each_in_rows(rows, width, [&](int64_t row, int64_t i) {
      dx[row * width + i] = y.scale(row) * (incoming(row, i) - offsets[row] - y(row, i) * slopes[row]);
    });
  }
};

}  // namespace

Kernel lower(const graph::LayerNorm& op, LoweringContext& context) {
  return [op, in = context.in, out = context.out[0]] {
    const RowGroups groups{out.type.rows(), out.type.columns()};
    for_each_item(groups.count(), groups.size * groups.width,
                  [op, groups, x = in[0].as(), weight = data_or_null(in, 1), bias = data_or_null(in, 2),
                   all_y = out.as()](int64_t group) {
                    const int64_t width = groups.width;
                    const int64_t first = groups[group].first * width;
                    const NormalizedRows normalized(op, x + first, groups[group].count, width);
                    const auto write = [&, y = all_y + first](const auto& affine) {
                      for_each_in_rows(groups[group].count, width, [&](int64_t row, int64_t i) {
                        y[row * width + i] = affine(normalized(row, i), i);
                      });
                    };
                    if (bias != nullptr)
                      return write([&](float y, int64_t i) { return y * weight[i] + bias[i]; });
                    if (weight != nullptr) return write([&](float y, int64_t i) { return y * weight[i]; });
                    write([](float y, int64_t /*column*/) { return y; });
                  });
  };
}

Kernel lower(const graph::LayerNormGrad& op, LoweringContext& context) {
  const int64_t width = context.out[0].type.columns();
  const RowGroups groups{context.out[0].type.rows(), width};
  const auto gradient = [op = op.forward, groups, in = context.in, dx = context.out[0]] {
    return GroupGradient{op, groups, in[0].as(), in[1].as(), data_or_null(in, 2), dx.as()};
  };
  if (context.out.size() == 1) return [=] { for_each_item(groups.count(), groups.size * width, gradient()); };
  return [=, out = context.out, sum = RowSums(context, groups.count(), 2 * width, groups.size * width)] {
    const double* sums = sum(gradient());
    for (size_t vector = 1; vector < out.size(); ++vector)
      std::copy_n(sums + (vector - 1) * width, width, out[vector].as());
  };
}

}  // namespace trainer::cpu
