#include <nlohmann/json.hpp>

#include "base/contains.hpp"
#include "base/log.hpp"
#include "commands/commands.hpp"
#include "commands/export_folder.hpp"
#include "commands/export_preprocessing.hpp"
#include "commands/export_tensors.hpp"
#include "commands/weights_choice.hpp"
#include "config/json.hpp"
#include "interop/to_onnx.hpp"
#include "run/resolved_config.hpp"
#include "state/checkpoint_folder.hpp"

namespace trainer::commands {
namespace {

using Json = nlohmann::ordered_json;

/// What `predict` does to a sample before the model sees it. With `is_normalized_inside`, what is left of
/// that.
std::string transforms_as_json(const run::ResolvedConfig& configured, const data::DatasetMetadata& metadata,
                               bool is_normalized_inside = false) {
  const data::Splits& splits = configured.settings.data;
  Json steps = Json::array();
  if (splits.standardizes() && !is_normalized_inside)
    steps.push_back({{"type", "normalize"}, {"mean", metadata.means}, {"std", metadata.deviations}});
  if (const config::Node* given = configured.tree.find_path(
          "data." + splits.owner_of_transforms(splits.exemplar()) + ".transforms")) {
    const Json json = to_json(*given);
    auto parsed = splits.transforms_of(splits.exemplar()).begin();
    for (Json step : json.is_object() ? Json::array({json}) : json) {
      const data::TransformStep& transform = *parsed++;
      if (transform.unaugmented == data::Unaugmented::skipped ||
          (transform.normalization && is_normalized_inside))
        continue;
      if (transform.unaugmented == data::Unaugmented::central) step["central"] = true;
      const bool follows_normalize =
          std::any_of(splits.transforms_of(splits.exemplar()).begin(), parsed,
                      [](const data::TransformStep& earlier) { return earlier.normalization.has_value(); });
      if (is_normalized_inside && transform.pads && follows_normalize)
        transform.place.refuse(
            "this pads after normalize, so --preprocess cannot move normalize into the graph");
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
interop::Signature trace_heads(const Settings& settings, const std::optional<std::string>& layer,
                               const data::TensorSpecs& inputs, const Preprocessing* preprocessing,
                               nn::Trace& trace, graph::Storage& storage, int64_t batch_size) {
  interop::Signature signature;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const graph::Value given =
        trace.graph.load(storage.add(storage.add_buffer("batches"), inputs[i].batched(batch_size)));
    signature.inputs.emplace_back(inputs[i].name, given);
    trace.inputs.emplace_back(inputs[i].name,
                              preprocessing != nullptr ? preprocessing->apply(i, given) : given);
  }
  const graph::Value model_output = settings.model.apply(trace);
  Strings taken = names_of(inputs);
  const auto add_output = [&](std::string name, graph::Value value) {
    while (contains(taken, name)) name += "_output";
    taken.push_back(name);
    signature.outputs.emplace_back(name, value);
  };
  if (layer) add_output("output", nn::Reference("--layer", *layer).output_within(nn::Scope(trace)));
  for (const size_t head : layer ? std::vector<size_t>() : nn::heads_of(settings.losses)) {
    const nn::Loss& loss = settings.losses[head];
    add_output(loss.name().empty() ? "output" : loss.name(), loss.select_output(trace, model_output));
  }
  return signature;
}

void export_onnx(const ExportRequest& request, const Settings& settings,
                 const data::DatasetMetadata& metadata, const formats::NamedTensors& tensors,
                 const formats::Metadata& header) {
  std::optional<Preprocessing> preprocessing;
  if (request.preprocesses) preprocessing.emplace(settings.data, metadata);
  if (request.has_dynamic_size && std::ranges::none_of(metadata.inputs, &data::TensorSpec::is_image))
    refuse("--dynamic-size is for images, but this model takes {}", describe(metadata.inputs));
  const auto trace_model = [&](nn::Trace& trace, graph::Storage& storage, const interop::InputSize& size) {
    data::TensorSpecs inputs = metadata.inputs;
    for (data::TensorSpec& input : inputs) {
      if (input.is_image()) input.shape = size.resized(input.shape);
    }
    return trace_heads(settings, request.layer, inputs, preprocessing ? &*preprocessing : nullptr, trace,
                       storage, size.batch);
  };
  interop::write_onnx(request.output, trace_model, tensors, header, request.has_dynamic_size);
}

void export_file(const ExportRequest& request, const state::Checkpoint& checkpoint,
                 const run::ResolvedConfig& configured) {
  const bool is_onnx = lowercase(request.output.extension().string()) == ".onnx";
  configured.refuse_replacing_input(request.output);
  data::DatasetMetadata metadata = checkpoint.run_metadata.dataset;
  if (is_onnx) metadata.inputs = onnx_inputs(request, checkpoint);
  formats::Metadata header = metadata.to_header();
  for (const char* own : {"holdout", "data_version"}) header.erase(own);
  header["transforms"] = transforms_as_json(configured, metadata, request.preprocesses);
  if (request.preprocesses) header["preprocessed"] = "true";
  ExportedTensors tensors(checkpoint, configured.settings, choose_weights(request, checkpoint));
  if (request.output.has_parent_path()) create_directories(request.output.parent_path());
  if (is_onnx) {
    export_onnx(request, configured.settings, metadata, std::move(tensors).whole(), header);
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
  if (extension != ".onnx" && (request.preprocesses || request.has_dynamic_size || request.layer))
    refuse("--preprocess, --dynamic-size and --layer are for .onnx");
  if (is_file && request.adapter) refuse("--adapter writes a folder, so --output must end in /");
  if (is_file && is_directory(request.output)) refuse("--output {} is a folder", output);
  if (is_file && state::Checkpoint::peek_step(request.output))
    refuse("--output {} is a checkpoint, and will not be replaced", output);
  const state::Checkpoint checkpoint = open_checkpoint(request);
  const run::ResolvedConfig configured = run::configure_from(checkpoint, request.overrides, 1);
  configured.settings.data.compare_with_train(configured.settings.data.exemplar());
  (is_file ? export_file : export_to_folder)(request, checkpoint, configured);
  log::info("wrote step {} of {} to {}", checkpoint.state.step, checkpoint.file.path().string(), output);
}

}  // namespace trainer::commands
