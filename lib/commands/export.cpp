#include <nlohmann/json.hpp>

#include "base/contains.hpp"
#include "base/log.hpp"
#include "commands/commands.hpp"
#include "commands/export_folder.hpp"
#include "commands/export_tensors.hpp"
#include "commands/weights_choice.hpp"
#include "config/json.hpp"
#include "interop/to_onnx.hpp"
#include "run/resolved_config.hpp"
#include "state/checkpoint_folder.hpp"

namespace trainer::commands {
namespace {

using Json = nlohmann::ordered_json;

/// What `predict` does to a sample before the model sees it.
std::string transforms_as_json(const run::ResolvedConfig& configured, const data::DatasetMetadata& metadata) {
  const data::Splits& splits = configured.settings.data;
  Json steps = Json::array();
  if (splits.standardizes())
    steps.push_back({{"type", "normalize"}, {"mean", metadata.means}, {"std", metadata.deviations}});
  if (const config::Node* given = configured.tree.find_path(
          "data." + splits.owner_of_transforms(splits.exemplar()) + ".transforms")) {
    const Json json = to_json(*given);
    for (Json step : json.is_object() ? Json::array({json}) : json) {
      const data::Unaugmented form = data::unaugmented(step.at("type").get<std::string>());
      if (form == data::Unaugmented::skipped) continue;
      if (form == data::Unaugmented::central) step["central"] = true;
      steps.push_back(step);
    }
  }
  return steps.dump();
}

/// The inputs that the model was evaluated on, with --size for each image.
data::TensorSpecs onnx_inputs(const ExportRequest& request, const state::Checkpoint& checkpoint) {
  data::TensorSpecs inputs = checkpoint.run_metadata.dataset.inputs;
  if (inputs.empty())
    refuse("{} does not record its input's shape; resuming it once adds that",
           checkpoint.file.path().string());
  if (request.size.empty()) return inputs;
  if (std::none_of(inputs.begin(), inputs.end(), std::mem_fn(&data::TensorSpec::is_image)))
    refuse("--size is for images, but this model takes {}", describe(inputs));
  for (data::TensorSpec& input : inputs) {
    if (input.is_image()) input.shape = {input.shape[0], request.size.front(), request.size.back()};
  }
  return inputs;
}

/// Each head's output is named after its loss. A name stands for one value in an ONNX file, so one that is
/// taken gets a suffix.
interop::Signature trace_heads(const Settings& settings, const data::TensorSpecs& inputs, nn::Trace& trace,
                               graph::Storage& storage, int64_t batch_size) {
  for (const data::TensorSpec& input : inputs) {
    const graph::Variable batch = storage.add(storage.add_buffer("batches"), input.batched(batch_size));
    trace.inputs.emplace_back(input.name, trace.graph.load(batch));
  }
  const graph::Value model_output = settings.model.apply(trace);
  interop::Signature signature{trace.inputs};
  Strings taken = names_of(inputs);
  for (const size_t head : nn::heads_of(settings.losses)) {
    const nn::Loss& loss = settings.losses[head];
    std::string name = loss.name().empty() ? "output" : loss.name();
    while (contains(taken, name)) name += "_output";
    taken.push_back(name);
    signature.outputs.emplace_back(name, loss.select_output(trace, model_output));
  }
  return signature;
}

void export_file(const ExportRequest& request, const state::Checkpoint& checkpoint,
                 const run::ResolvedConfig& configured) {
  const bool is_onnx = lowercase(request.output.extension().string()) == ".onnx";
  configured.refuse_replacing_input(request.output);
  data::DatasetMetadata metadata = checkpoint.run_metadata.dataset;
  if (is_onnx) metadata.inputs = onnx_inputs(request, checkpoint);
  formats::Metadata header = metadata.to_header();
  for (const char* own : {"holdout", "data_version"}) header.erase(own);
  header["transforms"] = transforms_as_json(configured, metadata);
  ExportedTensors tensors(checkpoint, configured.settings, choose_weights(request, checkpoint));
  if (request.output.has_parent_path()) create_directories(request.output.parent_path());
  if (is_onnx) {
    const auto trace_model = [&](nn::Trace& trace, graph::Storage& storage, int64_t batch_size) {
      return trace_heads(configured.settings, metadata.inputs, trace, storage, batch_size);
    };
    interop::write_onnx(request.output, trace_model, std::move(tensors).whole(), header);
  } else {
    // Hugging Face's loaders ask for this.
    header["format"] = "pt";
    formats::write_safetensors(request.output, std::move(tensors).merged(), header);
  }
}

void export_to_folder(const ExportRequest& request, const state::Checkpoint& checkpoint,
                      const run::ResolvedConfig& configured) {
  const data::DatasetMetadata& metadata = checkpoint.run_metadata.dataset;
  const FolderExport target{request.output, configured.settings, metadata,
                            transforms_as_json(configured, metadata)};
  check_folder_export(target, request.adapter);
  ExportedTensors tensors(checkpoint, configured.settings, choose_weights(request, checkpoint));
  if (!request.adapter) return write_transformers_folder(target, std::move(tensors).merged());
  const std::vector<nn::Adapter> adapters = tensors.adapters();
  write_adapter_folder(target, std::move(tensors).trained(), adapters);
}

}  // namespace

void export_model(const ExportRequest& request) {
  const std::string extension = lowercase(request.output.extension().string());
  const std::string output = request.output.string();
  const bool is_file = extension == ".onnx" || extension == ".safetensors";
  if (!is_file && !extension.empty() && !is_directory(request.output))
    refuse("--output {} must end in .safetensors or .onnx, or in / for a folder", output);
  if (extension != ".onnx" && !request.size.empty()) refuse("--size is for .onnx");
  if (is_file && request.adapter) refuse("--adapter writes a folder, so --output must end in /");
  if (is_file && is_directory(request.output)) refuse("--output {} is a folder", output);
  if (is_file && state::Checkpoint::peek_step(request.output))
    refuse("--output {} is a checkpoint, and will not be replaced", output);
  const state::Checkpoint checkpoint = state::find_checkpoint(request.checkpoint);
  const run::ResolvedConfig configured = run::configure_from(checkpoint, request.overrides, 1);
  configured.settings.data.compare_with_train(configured.settings.data.exemplar());
  (is_file ? export_file : export_to_folder)(request, checkpoint, configured);
  log::info("wrote step {} of {} to {}", checkpoint.state.step, checkpoint.file.path().string(), output);
}

}  // namespace trainer::commands
