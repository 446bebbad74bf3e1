#include "commands/export_tensors.hpp"

#include "models/transformers/file_names.hpp"
#include "state/state_dict.hpp"

namespace trainer::commands {

ExportedTensors::ExportedTensors(const state::Checkpoint& checkpoint, const Settings& settings, bool averaged)
    : checkpoint_(checkpoint), settings_(settings), values_(state::read_model(checkpoint.file, averaged)) {
  if (!settings.model.has_lora()) return;
  graph::Graph graph;
  nn::Trace trace(graph, declared_, {});
  for (const data::TensorSpec& input : checkpoint.run_metadata.dataset.inputs)
    trace.inputs.emplace_back(input.name,
                              graph.load(storage_.add(storage_.add_buffer("batches"), input.batched(2))));
  settings.model.apply(trace);
  adapters_ = trace.adapters;
}

formats::NamedTensors ExportedTensors::whole() && {
  state::read_bases(
      declared_, checkpoint_.run_metadata.bases,
      [&](const nn::Tensor& tensor, HostTensor value) { values_[tensor.name] = std::move(value); });
  for (auto& [name, value] : values_) {
    if (value.type.dtype == DType::bf16) value = converted(std::move(value), DType::f32);
  }
  return std::move(values_);
}

formats::NamedTensors ExportedTensors::merged() && {
  formats::NamedTensors values = std::move(*this).whole();
  // An adapter on one of two tied modules parts them.
  for (const nn::Adapter& adapter : adapters_) {
    const models::TransformersModel* model = settings_.model.find_transformers();
    if (model == nullptr || !model->is_language_model()) continue;
    for (const std::string& module : {model->family().embedding, models::output_layer_name}) {
      if (!("." + adapter.module).ends_with("." + module)) continue;
      const std::string prefix = adapter.module.substr(0, adapter.module.size() - module.size());
      values.emplace(prefix + models::output_layer_name + ".weight",
                     values.at(prefix + model->family().embedding + ".weight"));
    }
  }
  merge_adapters(values, adapters_);
  return values;
}

formats::NamedTensors ExportedTensors::trained() && {
  for (const nn::Tensor& tensor : declared_.all()) {
    if (!tensor.lora.is_adapter && !settings_.model.lora()->saves(tensor.name)) values_.erase(tensor.name);
  }
  return std::move(values_);
}

}  // namespace trainer::commands
