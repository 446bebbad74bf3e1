#include "optim/muon.hpp"

#include <cmath>
#include <cstddef>

namespace trainer::optim {
namespace {

using graph::Value;
using Status = graph::GradientStatus;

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

MuonUpdate::MuonUpdate(const MuonSettings& settings, const graph::Sharding& sharding, Value status,
                       Value lr_factor, float clip_value)
    : settings_(settings),
      sharding_(sharding),
      status_(status),
      accepted_(field(offsetof(Status, accepted))),
      lr_factor_(lr_factor),
      clip_value_(clip_value) {}

Value MuonUpdate::field(size_t offset) const {
  return emit(graph::Slice{0, static_cast<int64_t>(offset / sizeof(float)), 1}, {status_});
}

// Masking, unlike multiplying by 0, also removes the NaN of a refused update.
Value MuonUpdate::if_accepted(Value change) const {
  return binary(graph::Binary::Kind::masked, change, accepted_);
}

void MuonUpdate::add_direction(const Parameter& parameter, const graph::Variable& gradient,
                               const graph::Variable& momentum) const {
  graph::Graph& graph = status_.graph();
  const kernels::Hyperparameters& own = parameter.settings;
  const graph::Piece piece = sharding_.piece_of(gradient);
  if (piece.count() == 0) return;
  Value slope = graph.load(piece.variable) * field(offsetof(Status, unscale));
  if (clip_value_ != graph::no_limit)
    slope = unary(graph::Unary::Kind::clamp_max, unary(graph::Unary::Kind::clamp_min, slope, -clip_value_),
                  clip_value_);
  slope = slope * (field(offsetof(Status, gradient_scale)) * (own.maximize ? -1.0F : 1.0F));

  const graph::Variable own_momentum = sharding_.piece_of(momentum).variable;
  const Value before = graph.load(own_momentum);
  const Value average = before + if_accepted((slope - before) * static_cast<float>(1 - own.momentum));
  graph.store(piece.variable,
              own.nesterov ? average - (average - slope) * static_cast<float>(1 - own.momentum) : average);
  graph.store(own_momentum, average);
}

Value MuonUpdate::load_whole(const graph::Variable& variable) {
  graph::Graph& graph = status_.graph();
  if (!sharding_.is_scattered(variable.buffer)) return graph.load(variable);
  const graph::Unit unit = sharding_.unit_of(variable);
  const auto [gathered, is_new] = gathered_.try_emplace(unit.whole.offset);
  if (is_new) gathered->second = gather(graph, unit, sharding_.ranks());
  return emit(graph::BucketView{variable.offset - unit.whole.offset, variable.type}, {gathered->second});
}

void MuonUpdate::add_step(const Parameter& parameter, const graph::Variable& direction,
                          const graph::Variable& steps) {
  graph::Graph& graph = status_.graph();
  graph.store(steps, graph.load(steps) + cast(accepted_, DType::i64));
  // Every rank joins the gather, but only those with a piece of the matrix orthogonalize it.
  const Value whole = load_whole(direction);
  const graph::Piece piece = sharding_.piece_of(parameter.weights);
  if (piece.count() == 0) return;
  Value orthogonal = graph::reshape(orthogonalized(whole, settings_), {whole.type().elements()});
  if (piece.count() < whole.type().elements())
    orthogonal = emit(graph::Slice{0, piece.first, piece.count()}, {orthogonal});

  const kernels::Hyperparameters& own = parameter.settings;
  const Value weights = graph.load(piece.variable);
  const Value change = weights * static_cast<float>(own.weight_decay) +
                       orthogonal * static_cast<float>(lr_ratio(whole.shape(), settings_));
  graph.store(piece.variable,
              weights - if_accepted(change * (cast(lr_factor_, DType::f32) * static_cast<float>(own.lr))));
}

}  // namespace trainer::optim
