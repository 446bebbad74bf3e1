#include "commands/export_folder.hpp"

#include "base/contains.hpp"
#include "base/log.hpp"
#include "formats/json.hpp"
#include "models/transformers/preprocessing.hpp"
#include "state/checkpoint.hpp"

namespace trainer::commands {
namespace {

using Kind = models::Family::Kind;

constexpr const char* model_file = "model.safetensors";
constexpr const char* adapter_file = "adapter_model.safetensors";

void write_json(const Path& file, const formats::Json& json) { write_atomically(file, {json.dump(2), "\n"}); }

std::string class_name(const models::TransformersModel& model) {
  const char* task =
      model.family().kind == Kind::vision ? "ForImageClassification" : "ForSequenceClassification";
  if (model.is_language_model()) task = model.family().model_type == "gpt2" ? "LMHeadModel" : "ForCausalLM";
  return model.family().class_prefix + (model.num_classes() == 0 ? "Model" : task);
}

void add_labels(const FolderExport& target, const models::TransformersModel& model, formats::Json& config) {
  const Strings& targets = target.settings.data.target_names();
  const nn::Loss& loss = target.settings.losses[0];
  const data::TargetMetadata& known =
      target.metadata.target(targets.empty() ? "" : loss.data_target(targets).value_or(""));
  const bool has_classes = loss.task() == nn::Task::classification;
  const Strings& names = has_classes ? known.classes : known.columns;
  config["problem_type"] = has_classes                           ? "single_label_classification"
                           : loss.task() == nn::Task::regression ? "regression"
                                                                 : "multi_label_classification";
  if (names.empty() && model.has_own_labels()) return;
  for (const char* key : {"id2label", "label2id", "num_labels", "_num_labels"}) config.erase(key);
  for (int64_t i = 0; i < *model.num_classes(); ++i) {
    const std::string name = i < std::ssize(names) ? names[i] : fmt::format("LABEL_{}", i);
    config["id2label"][std::to_string(i)] = name;
    config["label2id"][name] = i;
  }
}

/// A model from scratch would get the ids of its class's own tokenizer.
void add_token_ids(const tokenizer::PretrainedTokenizer& tokenizer, const models::TransformersModel& model,
                   formats::Json& config) {
  if (model.family().kind != Kind::decoder || tokenizer.stop_tokens().empty()) return;
  config["eos_token_id"] = tokenizer.end_token();
  config.emplace("bos_token_id", tokenizer.special_token("bos_token").value_or(tokenizer.end_token()));
  // A classifier finds the last token of a padded sample by this id.
  if (!model.is_language_model())
    config["pad_token_id"] = tokenizer.special_token("pad_token").value_or(tokenizer.end_token());
}

formats::Json model_config(const FolderExport& target, const models::TransformersModel& model) {
  formats::Json config = formats::Json::parse(model.config_json());
  for (const char* key : {"_name_or_path", "auto_map", "torch_dtype"}) config.erase(key);
  // Transformers derives these from keys that `model.config` may have changed.
  for (const char* key : {"layer_types", "stage_names", "out_features", "out_indices"}) config.erase(key);
  config["architectures"] = {class_name(model)};
  config["dtype"] = "float32";
  if (model.num_classes() > 0) add_labels(target, model, config);
  if (target.settings.tokenizer) add_token_ids(*target.settings.tokenizer, model, config);
  return config;
}

void write_tokenizer(const FolderExport& target, const models::TransformersModel& model) {
  const auto& tokenizer = target.settings.tokenizer;
  if (!tokenizer) return;
  for (const auto& [name, text] :
       tokenizer->files_to_export(target.settings.data.input_names(), model.max_positions())) {
    if (name != "generation_config.json" || model.is_language_model())
      write_atomically(target.folder / name, {text});
  }
}

void write_preprocessing(const FolderExport& target, const models::TransformersModel& model) {
  if (model.reads_text()) return write_tokenizer(target, model);
  if (const auto processor = models::preprocessor_of_transforms(target.transforms))
    return write_atomically(target.folder / "preprocessor_config.json", {*processor, "\n"});
  log::warning("no image processor of Transformers does these transforms, so the folder has none: {}",
               target.transforms);
}

/// PEFT's name for a module or a tensor.
std::string loaded_name(const FolderExport& target, std::string name) {
  const models::TransformersModel* model = target.settings.model.as_transformers();
  if (model == nullptr) return name;
  for (const auto& [saved, loaded] : model->family().loaded_names) {
    if (const size_t at = name.find(saved); at != std::string::npos) name.replace(at, saved.size(), loaded);
  }
  return name;
}

}  // namespace

void check_folder_export(const FolderExport& target, bool is_adapter) {
  const std::string folder = target.folder.string();
  const models::TransformersModel* model = target.settings.model.as_transformers();
  if (is_adapter && target.settings.model.lora() == nullptr) refuse("--adapter is for a run with model.lora");
  if (!is_adapter && model == nullptr)
    refuse("--output {} is a folder, which is for Transformers' models; name a .safetensors or .onnx file",
           folder);
  if (is_adapter && model != nullptr && !model->weights())
    refuse("--adapter needs a pretrained model to go with, but this one started from scratch");
  if (exists(target.folder) && !is_directory(target.folder)) refuse("--output {} is a file", folder);
  if (model != nullptr && model->weights() && same_file(target.folder, model->weights()->location().path()))
    refuse("--output {} is the model that the run started from, and will not be replaced", folder);
  const Path own = target.folder / (is_adapter ? adapter_file : model_file);
  // Only our files have a checksum.
  const bool is_earlier_export = exists(own) &&
                                 formats::read_safetensors_metadata(own).contains("checksum") &&
                                 !state::Checkpoint::peek_step(own);
  for (const char* name : {"config.json", "adapter_config.json", "tokenizer.json", "tokenizer_config.json",
                           "chat_template.jinja", "generation_config.json", "preprocessor_config.json",
                           model_file, adapter_file}) {
    if (!is_earlier_export && exists(target.folder / name))
      refuse("--output {} already has a {}, and is no earlier export of this kind; choose another folder",
             folder, name);
  }
}

// The weights go first, so that a folder which is left half written counts as an earlier export.
void write_transformers_folder(const FolderExport& target, const formats::NamedTensors& tensors) {
  const models::TransformersModel& model = *target.settings.model.as_transformers();
  formats::Json config = model_config(target, model);
  if (model.is_language_model()) config["tie_word_embeddings"] = !tensors.contains("lm_head.weight");
  create_directories(target.folder);
  formats::write_safetensors(target.folder / model_file, tensors, {{"format", "pt"}});
  for (const char* stale : {"chat_template.jinja", "generation_config.json", "preprocessor_config.json"})
    remove(target.folder / stale);
  write_json(target.folder / "config.json", config);
  write_preprocessing(target, model);
}

void write_adapter_folder(const FolderExport& target, formats::NamedTensors tensors,
                          const std::vector<nn::Adapter>& adapters) {
  const nn::Lora& lora = *target.settings.model.lora();
  formats::Json config{{"peft_type", "LORA"},
                       {"r", lora.rank()},
                       {"lora_alpha", lora.alpha()},
                       {"lora_dropout", lora.dropout()},
                       {"use_rslora", lora.is_rank_stabilized()},
                       {"bias", "none"},
                       {"inference_mode", true},
                       {"fan_in_fan_out", false},
                       {"task_type", nullptr}};
  for (const nn::Adapter& adapter : adapters) {
    config["target_modules"].push_back(loaded_name(target, adapter.module));
    if (adapter.kind == nn::Adapter::Kind::transposed_linear) config["fan_in_fan_out"] = true;
  }
  for (const std::string& module : lora.modules_to_save())
    config["modules_to_save"].push_back(loaded_name(target, module));
  formats::NamedTensors renamed;
  for (auto& [name, tensor] : tensors)
    renamed["base_model.model." + loaded_name(target, name)] = std::move(tensor);
  create_directories(target.folder);
  formats::write_safetensors(target.folder / adapter_file, renamed, {{"format", "pt"}});
  if (const models::TransformersModel* model = target.settings.model.as_transformers()) {
    const hub::Location& base = model->weights()->location();
    config["base_model_name_or_path"] = base.repository().empty() ? base.name() : base.repository();
    if (!base.repository().empty()) config["revision"] = base.commit();
    if (model->reads_text())
      config["task_type"] = model->is_language_model() ? "CAUSAL_LM"
                            : model->num_classes() > 0 ? "SEQ_CLS"
                                                       : "FEATURE_EXTRACTION";
    if (model->has_overrides())
      log::warning("an adapter does not hold model.config; load its base with the same changes");
    if (lora.stores_bf16())
      log::warning("these adapters were trained on a base that is rounded to bf16; load it with that dtype");
    write_preprocessing(target, *model);
  }
  write_json(target.folder / "adapter_config.json", config);
}

}  // namespace trainer::commands
