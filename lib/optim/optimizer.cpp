#include "optim/optimizer.hpp"

#include <set>

#include "optim/muon.hpp"

namespace trainer::optim {
namespace {

Strings slot_names(kernels::Optimizer kind, const Parameter& parameter) {
  const kernels::Hyperparameters& settings = parameter.settings;
  if (parameter.uses_muon) return {"momentum_buffer"};
  if (kind == kernels::Optimizer::sgd) return settings.momentum != 0 ? Strings{"momentum_buffer"} : Strings{};
  if (kind == kernels::Optimizer::rmsprop) {
    Strings names{"square_avg"};
    if (settings.momentum != 0) names.emplace_back("momentum_buffer");
    if (settings.centered) names.emplace_back("grad_avg");
    return names;
  }
  Strings names{"exp_avg", "exp_avg_sq"};
  if (settings.amsgrad) names.emplace_back("max_exp_avg_sq");
  return names;
}

int64_t element_offset(const graph::Variable& variable) {
  return static_cast<int64_t>(variable.offset / size_of(variable.type.dtype));
}

size_t end_of_weights(const std::vector<Parameter>& parameters) {
  size_t end = 0;
  for (const Parameter& parameter : parameters)
    end = std::max(end, parameter.weights.offset + parameter.weights.type.bytes());
  return end;
}

int64_t count_chunks(const graph::Variable& variable) {
  return ceil_div(variable.type.elements(), graph::chunk_elements);
}

}  // namespace

Optimizer::Optimizer(const Settings& settings, const std::vector<Parameter>& parameters,
                     graph::Sharding& sharding)
    : kind_(settings.kind()),
      muon_(settings.muon()),
      sharding_(sharding),
      weights_(parameters.at(0).weights.buffer),
      gradients_(sharding.add_mirror("gradients", weights_, end_of_weights(parameters))),
      counters_(sharding.storage().add(sharding.storage().add_buffer("optimizer state"),
                                       {{std::ssize(parameters)}, DType::i64})) {
  for (const Parameter& parameter : parameters) {
    const auto within = [&](graph::BufferId buffer) {
      return graph::Variable{buffer, parameter.weights.offset, parameter.weights.type};
    };
    const graph::Variable steps{counters_.buffer, trained_.size() * sizeof(int64_t), {{}, DType::i64}};
    Trained& entry = trained_.emplace_back(Trained{parameter, within(gradients_), steps});
    for (const std::string& name : slot_names(kind_, parameter)) {
      const size_t slot = entry.slots.size();
      if (slot == state_.size()) state_.push_back(sharding.add_mirror("optimizer state", gradients_));
      entry.slots.push_back({name, within(state_[slot])});
    }
  }
}

std::vector<graph::Segment> Optimizer::segments(int64_t epoch, bool with_muon) const {
  std::vector<graph::Segment> result;
  int64_t chunks = 0;
  for (const Trained& entry : trained_) {
    if (entry.parameter.is_frozen_in(epoch) || (entry.parameter.uses_muon && !with_muon)) continue;
    const graph::Piece piece = sharding_.piece_of(entry.gradient);
    result.push_back({piece.count(), element_offset(sharding_.piece_of(entry.parameter.weights).variable),
                      element_offset(piece.variable), element_offset(entry.steps), entry.parameter.settings,
                      chunks + piece.first / graph::chunk_elements});
    chunks += count_chunks(entry.gradient);
  }
  return result;
}

// Each chunk's sum comes from one rank and the others add zeros, so the norm has the same bits on any number.
graph::Value Optimizer::add_squares(int64_t epoch, float clip_value, graph::Value unscale) const {
  int64_t chunks = 0;
  for (const Trained& entry : trained_)
    chunks += entry.parameter.is_frozen_in(epoch) ? 0 : count_chunks(entry.gradient);
  const graph::Value squares =
      emit(graph::SumSquares{segments(epoch, true), std::max<int64_t>(chunks, 1), clip_value},
           {unscale.graph().load(sharding_.held(gradients_)), unscale});
  return sharding_.is_on() ? emit(graph::AllReduce{}, {squares}) : squares;
}

graph::Value Optimizer::add_update(int64_t epoch, const Clipping& clipping, graph::Value loss,
                                   graph::Value has_targets, graph::Value unscale,
                                   graph::Value lr_factor) const {
  graph::Graph& graph = loss.graph();
  const auto load_held = [&](graph::BufferId buffer) { return graph.load(sharding_.held(buffer)); };
  const graph::Value status = emit(graph::CheckGradients{clipping.norm},
                                   {add_squares(epoch, clipping.value, unscale), loss, has_targets, unscale});
  graph::Values operands{load_held(weights_), load_held(gradients_), graph.load(counters_), lr_factor,
                         status};
  for (const graph::BufferId buffer : state_) operands.push_back(load_held(buffer));
  if (std::vector<graph::Segment> own = segments(epoch, false); !own.empty())
    graph.add(graph::OptimizerStep{kind_, std::move(own), clipping.value}, operands);
  if (muon_) add_muon(epoch, clipping.value, status, lr_factor);
  if (sharding_.shard() == graph::Shard::optimizer) share_weights(epoch, graph);
  return status;
}

void Optimizer::add_muon(int64_t epoch, float clip_value, graph::Value status, graph::Value lr_factor) const {
  std::vector<Trained> matrices = trained_;
  std::erase_if(matrices, [epoch](const Trained& entry) {
    return !entry.parameter.uses_muon || entry.parameter.is_frozen_in(epoch);
  });
  MuonUpdate update(*muon_, sharding_, status, lr_factor, clip_value);
  for (const Trained& entry : matrices)
    update.add_direction(entry.parameter, entry.gradient, entry.slots[0].variable);
  for (const Trained& entry : matrices) update.add_step(entry.parameter, entry.gradient, entry.steps);
}

/// Gives every rank the pieces that the others have stepped. The compiler makes these gathers run in place.
void Optimizer::share_weights(int64_t epoch, graph::Graph& graph) const {
  std::set<size_t> shared;
  for (const Trained& entry : trained_) {
    const graph::Unit unit = sharding_.unit_of(entry.parameter.weights);
    if (!entry.parameter.is_frozen_in(epoch) && shared.insert(unit.whole.offset).second)
      graph.store(unit.whole, gather(graph, unit, sharding_.ranks()));
  }
}

}  // namespace trainer::optim
