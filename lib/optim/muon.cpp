#include "optim/muon.hpp"

#include <cmath>
#include <cstddef>

namespace trainer::optim {
namespace {

using graph::Value;

/// PyTorch iterates in bf16. Such values are exact in TF32, so these products are fast on a GPU, and are
/// still rounded only once.
Value rounded(Value x) { return cast(cast(x, DType::bf16), DType::f32); }

/// Newton and Schulz's iteration, which brings all singular values near 1.
Value orthogonalized(Value matrix, const MuonSettings& settings) {
  constexpr float least_norm = 1e-7F;
  const auto [a, b, c] = settings.coefficients;
  const bool is_tall = matrix.shape()[0] > matrix.shape()[1];
  Value x = rounded(matrix);
  const Value norm =
      rounded(unary(graph::Unary::Kind::sqrt, reduce(graph::Reduce::Kind::sum, x * x, {0, 1})));
  x = rounded(x / unary(graph::Unary::Kind::clamp_min, norm, least_norm));
  const graph::MatMul product{.tf32 = true};
  for (int64_t step = 0; step < settings.steps; ++step) {
    // The Gram matrix of the shorter side is symmetric, so a tall matrix need not be transposed.
    const Value gram = rounded(emit(graph::MatMul{is_tall, !is_tall, true}, {x, x}));
    const Value polynomial = rounded(gram * b + emit(product, {gram, gram}) * c);
    x = rounded(x * a + (is_tall ? emit(product, {x, polynomial}) : emit(product, {polynomial, x})));
  }
  return x;
}

double lr_ratio(const Shape& shape, const MuonSettings& settings) {
  const auto rows = static_cast<double>(shape[0]);
  const auto columns = static_cast<double>(shape[1]);
  return settings.matches_rms_of_adamw ? 0.2 * std::sqrt(std::max(rows, columns))
                                       : std::sqrt(std::max(1.0, rows / columns));
}

}  // namespace

void MuonUpdate::add_step(const Parameter& parameter, const graph::Variable& gradient,
                          const graph::Variable& momentum, const graph::Variable& steps) const {
  using Status = graph::GradientStatus;
  graph::Graph& graph = status.graph();
  const kernels::Hyperparameters& own = parameter.settings;
  const auto field = [&](size_t offset) {
    return emit(graph::Slice{0, static_cast<int64_t>(offset / sizeof(float)), 1}, {status});
  };
  const Value accepted = field(offsetof(Status, accepted));
  // Masking, unlike multiplying by 0, also removes the NaN of a refused update.
  const auto if_accepted = [&](Value change) {
    return binary(graph::Binary::Kind::masked, change, accepted);
  };

  Value slope = graph.load(gradient) * field(offsetof(Status, unscale));
  if (clip_value != graph::no_limit)
    slope = unary(graph::Unary::Kind::clamp_max, unary(graph::Unary::Kind::clamp_min, slope, -clip_value),
                  clip_value);
  slope = slope * (field(offsetof(Status, gradient_scale)) * (own.maximize ? -1.0F : 1.0F));

  const Value before = graph.load(momentum);
  const Value average = before + if_accepted((slope - before) * static_cast<float>(1 - own.momentum));
  const Value direction =
      own.nesterov ? average - (average - slope) * static_cast<float>(1 - own.momentum) : average;
  const Value orthogonal = orthogonalized(direction, settings);
  graph.store(momentum, average);

  const Value weights = graph.load(parameter.weights);
  const Value change = weights * static_cast<float>(own.weight_decay) +
                       orthogonal * static_cast<float>(lr_ratio(weights.shape(), settings));
  graph.store(parameter.weights,
              weights - if_accepted(change * (cast(lr_factor, DType::f32) * static_cast<float>(own.lr))));
  graph.store(steps, graph.load(steps) + cast(accepted, DType::i64));
}

}  // namespace trainer::optim
