#include "engine/step_graphs.hpp"

#include <cmath>

#include "graph/autodiff.hpp"

namespace trainer::engine {

using graph::Value;

StepGraphs::StepGraphs(DeviceModel& model, const BatchFeeder& feeder, const ModelInfo& model_info)
    : model_(model),
      feeder_(feeder),
      model_info_(model_info),
      optimizer_(model.settings.optimizer, model_info.trained(), model.sharding) {
  const auto control = [&](TensorType type = {{1}}) {
    return model.storage.add(model.exchange, std::move(type));
  };
  controls_ = {.gradient_seed = control(),
               .local_limit = control(),
               .dropout_position = control({{2}, DType::i64}),
               .later_norm_batches = control(),
               .norm_weight = control(),
               .norm_batches = control(),
               .has_targets = control(),
               .unscale = control(),
               .lr_factor = control({{1}, DType::f64}),
               .average_intake = control(),
               .status = control(graph::gradient_status_type())};
  for (size_t i = 0; i < model.settings.losses.size(); ++i) controls_.loss_factors.push_back(control());

  const graph::BufferId sums = model.storage.add_buffer("gradients");
  loss_ = model.storage.add(sums, {{1}});
  for (size_t i = 0; i < model.settings.losses.size(); ++i) {
    if (!model.settings.losses[i].name().empty()) named_loss_sums_[i] = model.storage.add(sums, {{1}});
  }
  if (feeder.target_of(0) && feeder.dataset().predicts_tokens())
    token_statistics_ = model.storage.add(sums, {{2}});
  graph::Graph graph;
  for (const auto& [name, norm] :
       trace(graph, feeder.spec(feeder.largest_batch()), *model_info.phases().rbegin()).trace.norms) {
    statistic_sums_[name] = model.storage.add(sums, {{2, norm.running[0].type.elements()}});
  }
}

Forward StepGraphs::trace(graph::Graph& graph, const data::BatchSpec& spec, int64_t phase) const {
  const Settings& settings = model_.settings;
  return feeder_.forward(graph, spec,
                         {.training = true,
                          .sync_batch_norm = settings.train.sync_batch_norm,
                          .frozen = model_info_.frozen_in(phase),
                          .seed = settings.seed,
                          .dropout_position = controls_.dropout_position});
}

runtime::Plan StepGraphs::plan_micro_step(const MicroStep& step) const {
  compiler::Options options = model_.compiler_options();
  // The threshold shrinks with the batch. Otherwise a short batch could keep activations that a full one
  // recomputes, and so need more memory than was planned.
  const UpdateSettings& update = model_.settings.train;
  const auto ample = static_cast<size_t>(std::min(static_cast<double>(model_.backend.ample_arena_bytes()),
                                                  update.max_memory.value_or(INFINITY) / 2));
  options.ample_bytes = ample / feeder_.largest_batch() * step.spec.size;
  options.recomputes_blocks = update.gradient_checkpointing;
  if (step.reduces) options.reduced_buffers = {loss_.buffer, optimizer_.gradient_buffer()};
  graph::Graph graph;
  const Forward forward = trace(graph, step.spec, step.phase);
  const auto weighted = [&](size_t i) {
    return *forward.losses[i].sum * graph.load(controls_.loss_factors[i]);
  };
  Value loss = weighted(0);
  for (size_t i = 1; i < forward.losses.size(); ++i) loss = loss + weighted(i);
  graph.store(loss_, loss, step.accumulates);
  for (const auto& [i, sum] : named_loss_sums_) graph.store(sum, *forward.losses[i].sum, step.accumulates);
  if (token_statistics_)
    graph.store(*token_statistics_, *forward.losses[0].token_statistics, step.accumulates);
  accumulate_statistics(forward.trace, step.accumulates);
  compiler::simplify_forward(graph, options);
  add_backward(forward.trace, loss, step);
  return compiler::compile(std::move(graph), options);
}

void StepGraphs::accumulate_statistics(const nn::Trace& trace, bool accumulate) const {
  const Value later = trace.graph.load(controls_.later_norm_batches);
  const Value weight = trace.graph.load(controls_.norm_weight);
  for (const auto& [name, norm] : trace.norms) {
    const int64_t uses = std::ssize(norm.statistics);
    Value total;
    for (int64_t use = 0; use < uses; ++use) {
      const Value part = emit(graph::RunningStatsDelta{norm.momentum, uses, uses - 1 - use},
                              {norm.statistics[use], later, weight});
      total = use == 0 ? part : total + part;
    }
    trace.graph.store(statistic_sums_.at(name), total, accumulate);
  }
}

void StepGraphs::add_backward(const nn::Trace& trace, Value loss, const MicroStep& step) const {
  graph::Graph& graph = trace.graph;
  graph::Values parameters;
  std::vector<graph::Variable> gradients;
  for (const optim::Optimizer::Trained& entry : optimizer_.trained()) {
    if (entry.parameter.is_frozen_in(step.phase)) continue;
    parameters.push_back(trace.parameters.at(entry.parameter.name));
    gradients.push_back(entry.gradient);
  }
  differentiate(loss, graph.load(controls_.gradient_seed), parameters, [&](size_t index, Value gradient) {
    if (model_.settings.train.clip_local_value)
      gradient = emit(graph::Clamp{}, {gradient, graph.load(controls_.local_limit)});
    graph.store(gradients[index], gradient, step.accumulates_gradients);
  });
}

runtime::Plan StepGraphs::plan_update(int64_t phase) const {
  graph::Graph graph;
  graph.begin_stage(graph::Stage::update);
  const Value status = optimizer_.add_update(phase, model_.settings.train.clipping, graph.load(loss_),
                                             graph.load(controls_.has_targets), graph.load(controls_.unscale),
                                             graph.load(controls_.lr_factor));
  graph::Graph forward;
  for (const auto& [name, norm] : trace(forward, feeder_.spec(feeder_.largest_batch()), phase).trace.norms) {
    graph::Values operands;
    for (const graph::Variable& running : norm.running) operands.push_back(graph.load(running));
    operands.insert(operands.end(),
                    {graph.load(statistic_sums_.at(name)), graph.load(controls_.norm_batches), status});
    graph.add(graph::UpdateRunningStats{norm.momentum, std::ssize(norm.statistics)}, operands);
  }
  if (model_.average) model_.average->add_update(status, graph.load(controls_.average_intake));
  graph.store(controls_.status, status);
  return compiler::compile(std::move(graph), model_.compiler_options());
}

}  // namespace trainer::engine
