#include "engine/model_info.hpp"

#include <algorithm>

#include "base/contains.hpp"
#include "base/log.hpp"
#include "engine/hidden_matrices.hpp"
#include "engine/weight_units.hpp"
#include "graph/autodiff.hpp"

namespace trainer::engine {
namespace {

/// For each value of the graph, whether a loss's gradient reaches it. With `through_targets`, whether a loss
/// is computed from it at all.
std::vector<bool> find_used(const Forward& forward, bool through_targets) {
  const graph::Graph& graph = forward.trace.graph;
  std::vector<bool> used(graph.value_count());
  for (const Forward::Loss& loss : forward.losses) {
    const std::vector<bool> own =
        through_targets ? graph.ancestors({loss.sum->id()}) : reached_by_gradient(*loss.sum);
    std::transform(own.begin(), own.end(), used.begin(), used.begin(), std::logical_or());
  }
  return used;
}

template <class NamedValues>
Strings names_outside(const NamedValues& values, const std::vector<bool>& used) {
  Strings names;
  for (const auto& [name, value] : values) {
    if (!used[value.id()]) names.push_back(name);
  }
  return names;
}

void warn_of_unused(const Forward& forward, const Strings& data_targets,
                    const data::TensorSpecs& read_targets) {
  const std::vector<bool> used = find_used(forward, true);
  if (const Strings names = names_outside(forward.trace.parameters, used); !names.empty())
    log::warning("no loss depends on these parameters, so they are not trained: {}", join_some(names));
  if (const Strings names = names_outside(forward.trace.inputs, used); !names.empty())
    log::warning("no loss depends on these inputs; a layer reads one by naming it in inputs: {}",
                 join_some(names));
  // An unnamed target may be part of the source, as the folders' names are for an autoencoder of photographs.
  Strings unread = data_targets;
  std::erase_if(unread, [read = names_of(read_targets)](const std::string& name) {
    return name == data::default_target || contains(read, name);
  });
  if (!unread.empty())
    log::warning("no loss reads these targets; a loss reads one by naming it in target: {}",
                 join_some(unread));
}

std::vector<optim::Parameter> assigned_parameters(const DeviceModel& model, const Forward& forward) {
  std::vector<optim::Parameter> parameters;
  const std::set<std::string> hidden_matrices = find_hidden_matrices(forward);
  std::set<std::string> under_lora;
  for (const nn::Tensor& tensor : model.tensors.all()) {
    if (!tensor.is_parameter()) continue;
    if (tensor.lora.is_frozen) under_lora.insert(tensor.name);
    const bool is_norm = tensor.role == nn::Role::norm_weight || tensor.role == nn::Role::norm_bias;
    const bool is_bias = tensor.role == nn::Role::bias || tensor.role == nn::Role::norm_bias;
    parameters.push_back(
        {tensor.name, is_norm, is_bias, tensor.variable, hidden_matrices.contains(tensor.name)});
    if (tensor.lora.is_frozen) parameters.back().frozen_epochs = optim::forever;
  }
  model.settings.optimizer.assign(parameters);
  Strings thawed;
  for (optim::Parameter& parameter : parameters) {
    if (under_lora.contains(parameter.name) && std::exchange(parameter.frozen_epochs, optim::forever) == 0)
      thawed.push_back(parameter.name);
  }
  if (!thawed.empty())
    log::warning("under lora these stay frozen, unless lora.modules_to_save names them: {}",
                 join_some(thawed));
  return parameters;
}

}  // namespace

ModelInfo::ModelInfo(DeviceModel& model, const BatchFeeder& feeder) {
  graph::Graph graph;
  const Forward forward = feeder.forward(graph, feeder.spec(feeder.largest_batch()), {.training = true});
  for (const nn::Trace::Call& call : forward.trace.calls) {
    layers.push_back({call.path, call.layer.type, call.output.shape(),
                      call.tensor_prefix == call.path ? "" : call.tensor_prefix});
  }
  parameters = assigned_parameters(model, forward);
  for (const std::string& name : names_outside(forward.trace.parameters, find_used(forward, false)))
    unused.insert(name);
  for (const auto& [name, norm] : forward.trace.norms) norm_needs_two_samples[name] = norm.needs_two_samples;
  precisions = forward.trace.precisions;
  weights_files = forward.trace.weights_files;
  rules = feeder.rules(forward);
  for (const Forward::Loss& loss : forward.losses) loss_outputs.push_back(without_batch(loss.output.shape()));

  if (trained().empty()) {
    model.settings.model.place().refuse(
        parameters.empty() ? "there is nothing to train: it has no parameters"
                           : "there is nothing to train: every parameter is frozen or unused");
  }
  if (model.settings.optimizer.muon() && std::ranges::none_of(trained(), &optim::Parameter::uses_muon))
    log::warning("the model trains no hidden matrix, so Muon leaves every tensor to AdamW");
  for (const std::string& warning : forward.trace.warnings) log::warning("{}", warning);
  warn_of_unused(forward, model.settings.data.target_names(), feeder.dataset().spec().targets);

  compiler::simplify_forward(graph, model.compiler_options());
  model.tensors.arrange(group_into_units(model.tensors, trained(), graph), model.sharding);
  for (optim::Parameter& parameter : parameters)
    parameter.weights = model.tensors.at(parameter.name).variable;
}

std::vector<optim::Parameter> ModelInfo::trained() const {
  std::vector<optim::Parameter> result = parameters;
  std::erase_if(result, [this](const optim::Parameter& parameter) {
    return parameter.frozen_epochs == optim::forever || unused.contains(parameter.name);
  });
  return result;
}

std::set<std::string> ModelInfo::frozen_in(int64_t epoch) const {
  std::set<std::string> frozen;
  for (const optim::Parameter& parameter : parameters) {
    if (parameter.is_frozen_in(epoch)) frozen.insert(parameter.name);
  }
  return frozen;
}

std::set<int64_t> ModelInfo::phases() const {
  std::set<int64_t> starts{0};
  for (const optim::Parameter& parameter : parameters) starts.insert(parameter.frozen_epochs);
  starts.erase(optim::forever);
  return starts;
}

bool ModelInfo::needs_two_samples() const {
  const std::set<std::string> frozen = frozen_in(optim::forever - 1);
  return std::any_of(norm_needs_two_samples.begin(), norm_needs_two_samples.end(), [&](const auto& norm) {
    return norm.second && !nn::is_frozen_norm(frozen, norm.first);
  });
}

}  // namespace trainer::engine
