#include "optim/optimizer.hpp"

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

}  // namespace

Optimizer::Optimizer(const Settings& settings, const std::vector<Parameter>& parameters,
                     graph::Storage& storage)
    : kind_(settings.kind()),
      muon_(settings.muon()),
      weights_(storage.flat(parameters.at(0).weights.buffer)) {
  const graph::BufferId gradients = storage.add_buffer("gradients");
  counters_ = storage.add(storage.add_buffer("optimizer state"), {{std::ssize(parameters)}, DType::i64});
  for (const Parameter& parameter : parameters) {
    const graph::Variable steps{counters_.buffer, trained_.size() * sizeof(int64_t), {{}, DType::i64}};
    trained_.push_back({parameter, storage.add(gradients, parameter.weights.type), steps});
  }
  gradients_ = storage.flat(gradients);
  for (Trained& entry : trained_) {
    for (const std::string& name : slot_names(kind_, entry.parameter)) {
      const size_t slot = entry.slots.size();
      if (slot == state_.size())
        state_.push_back(storage.add(storage.add_buffer("optimizer state"), gradients_.type));
      entry.slots.push_back({name, {state_[slot].buffer, entry.gradient.offset, entry.gradient.type}});
    }
  }
}

graph::Value Optimizer::add_update(int64_t epoch, const Clipping& clipping, graph::Value loss,
                                   graph::Value has_targets, graph::Value unscale,
                                   graph::Value lr_factor) const {
  std::vector<graph::Segment> segments;
  std::vector<graph::Segment> without_muon;
  for (const Trained& entry : trained_) {
    if (entry.parameter.is_frozen_in(epoch)) continue;
    segments.push_back({entry.gradient.type.elements(), element_offset(entry.parameter.weights),
                        element_offset(entry.gradient), element_offset(entry.steps),
                        entry.parameter.settings});
    if (!entry.parameter.uses_muon) without_muon.push_back(segments.back());
  }
  graph::Graph& graph = loss.graph();
  const graph::Value gradients = graph.load(gradients_);
  const graph::Value status = emit(graph::CheckGradients{segments, clipping.value, clipping.norm},
                                   {gradients, loss, has_targets, unscale});
  graph::Values operands{graph.load(weights_), gradients, graph.load(counters_), lr_factor, status};
  for (const graph::Variable& buffer : state_) operands.push_back(graph.load(buffer));
  if (!muon_ || !without_muon.empty())
    graph.add(graph::OptimizerStep{kind_, without_muon, clipping.value}, operands);
  for (const Trained& entry : trained_) {
    if (!entry.parameter.uses_muon || entry.parameter.is_frozen_in(epoch)) continue;
    MuonUpdate{*muon_, status, lr_factor, clipping.value}.add_step(entry.parameter, entry.gradient,
                                                                   entry.slots[0].variable, entry.steps);
  }
  return status;
}

}  // namespace trainer::optim
