#include "train/overview.hpp"

namespace trainer::train {
namespace {

int64_t count_values(const std::vector<optim::Parameter>& parameters) {
  int64_t count = 0;
  for (const optim::Parameter& parameter : parameters) count += parameter.weights.type.elements();
  return count;
}

std::string remark_on(const optim::Parameter& parameter, const engine::ModelInfo& model_info) {
  if (model_info.unused.contains(parameter.name)) return "unused";
  if (parameter.frozen_epochs == optim::forever) return "frozen";
  if (parameter.frozen_epochs > 0) return "frozen for " + count_of(parameter.frozen_epochs, "epoch");
  return parameter.uses_muon ? "muon" : "";
}

}  // namespace

Strings overview(engine::Job& job, const TrainingPlan& plan) {
  const engine::ModelInfo& model_info = job.train_step->model_info();
  Strings splits;
  for (const std::string& split : job.settings().data.names()) {
    const data::Dataset& dataset = job.datasets.at(split);
    const data::TensorSpecs& inputs = dataset.spec().inputs;
    splits.push_back(fmt::format(
        "{} {} of {}", split, dataset.size(),
        dataset.text() != nullptr ? "up to " + count_of(inputs[0].shape[0], "token") : describe(inputs)));
  }
  Strings lines{
      "device: " + job.model.backend.description(),
      fmt::format("model: {}, {} trained", count_of(count_values(model_info.parameters), "parameter"),
                  count_values(model_info.trained())),
      "data: " + join(splits)};
  for (const auto& [heading, names] : job.metadata.name_lists())
    lines.push_back(fmt::format("{}: {}", heading, join_some(names)));
  for (const std::string& note : job.model.backend.notes_on(model_info.precisions))
    lines.push_back("note: " + note);
  for (std::string& line : plan.describe()) lines.push_back(std::move(line));
  lines.push_back("memory: " + job.memory.host.to_string());
  if (job.memory.device.total() > 0) lines.push_back("GPU memory: " + job.memory.device.to_string());
  if (plan.ranks > 1)
    lines.push_back(
        fmt::format("traffic: each rank sends {} per update", format_bytes(job.train_step->sent_bytes())));
  return lines;
}

std::string layer_and_tensor_tables(const engine::Job& job) {
  const engine::ModelInfo& model_info = job.train_step->model_info();
  std::vector<Strings> layers{{"layer", "type", "output"}};
  for (const engine::ModelInfo::Layer& layer : model_info.layers) {
    layers.push_back({layer.path.empty() ? "(model)" : layer.path, layer.type, to_string(layer.output),
                      layer.shares.empty() ? "" : "shares " + layer.shares});
  }
  std::vector<Strings> tensors{{"tensor", "shape", "groups", "lr", "weight_decay"}};
  for (const optim::Parameter& parameter : model_info.parameters) {
    tensors.push_back({parameter.name, to_string(parameter.weights.type.shape),
                       parameter.groups.empty() ? "-" : join(parameter.groups, ","),
                       fmt::format("{:g}", parameter.settings.lr),
                       fmt::format("{:g}", parameter.settings.weight_decay),
                       remark_on(parameter, model_info)});
  }
  return format_table(layers) + "\n" + format_table(tensors);
}

}  // namespace trainer::train
