#include "settings/settings.hpp"

#include <algorithm>
#include <map>

#include "base/contains.hpp"
#include "exported/exported_model.hpp"
#include "models/transformers/preprocessing.hpp"
#include "settings/derived_keys.hpp"

namespace trainer {
namespace {

using config::Section;

/// In the order of the resolved config. `extends` is left out, because layering has already consumed it.
Strings top_level_keys() {
  Strings names;
  for (const config::Key& key : config::block_named("config").keys) {
    if (key.name != "extends") names.push_back(key.name);
  }
  return names;
}

Section block(const Section& root, const char* key) { return root.get(key).section(); }

int64_t parse_micro_batches(const Section& keys, int64_t batch_size, int ranks) {
  keys.allow_one_of("global_batch_size", "gradient_accumulation");
  if (!keys.has("global_batch_size")) {
    const int64_t accumulation =
        keys.get_or("gradient_accumulation", "1").integer(1, config::Value::default_max / batch_size / ranks);
    keys.replace("gradient_accumulation", "global_batch_size",
                 std::to_string(accumulation * ranks * batch_size));
  }
  const config::Value global = keys.require("global_batch_size");
  const int64_t samples = global.integer(1);
  if (samples % batch_size != 0)
    global.refuse(fmt::format("{} is not a multiple of train.batch_size, {}", samples, batch_size));
  return samples / batch_size;
}

UpdateSettings parse_update(const Section& keys, int ranks) {
  UpdateSettings settings{keys.place()};
  keys.require_one_of("epochs", "steps");
  if (const auto epochs = keys.find("epochs")) settings.epochs = epochs->integer(1);
  if (const auto steps = keys.find("steps")) settings.steps = steps->integer(1);
  const config::Value batch_size = keys.require("batch_size");
  settings.chooses_batch_size = batch_size.is("auto");
  if (settings.chooses_batch_size && !keys.has("global_batch_size"))
    batch_size.refuse("auto needs train.global_batch_size, which it cuts into micro-batches that fit");
  settings.batch_size = settings.chooses_batch_size ? 1 : batch_size.integer(1);
  settings.gradient_checkpointing = keys.get("gradient_checkpointing").boolean();
  if (const auto memory = keys.find("max_memory")) settings.max_memory = memory->bytes();
  settings.micro_batches = parse_micro_batches(keys, settings.batch_size, ranks);
  if (const auto limit = keys.find("clip_grad_norm"))
    settings.clipping.norm = static_cast<float>(limit->number(config::positive));
  if (const auto limit = keys.find("clip_grad_value"))
    settings.clipping.value = static_cast<float>(limit->number(config::positive));
  if (const auto limit = keys.find("clip_local_grad_value"))
    settings.clip_local_value = limit->number(config::positive);
  settings.sum_gradients = keys.get("gradient_reduction").word() == "sum";
  if (settings.sum_gradients && settings.chooses_batch_size)
    batch_size.refuse(
        "under gradient_reduction: sum, auto would make the size of a step depend on the memory");
  settings.sync_batch_norm = keys.get("sync_batch_norm").boolean();
  settings.precision = models::parse_precision(keys.get("precision"));
  if (const auto scale = keys.find("loss_scale")) settings.loss_scale.emplace(*scale);
  settings.optimize = keys.get("optimize").boolean();
  const config::Value reproducible = keys.get("reproducible");
  settings.reproducible = reproducible.boolean();
  if (settings.reproducible && settings.sync_batch_norm)
    reproducible.refuse(
        "cannot hold with train.sync_batch_norm, whose statistics depend on the number of ranks");
  if (const auto alpha = keys.find("mixup_alpha"))
    settings.mixing.mixup_alpha = alpha->number(config::non_negative);
  if (const auto alpha = keys.find("cutmix_alpha"))
    settings.mixing.cutmix_alpha = alpha->number(config::non_negative);
  if (const auto decay = keys.find("ema_decay")) settings.ema_decay = {decay->number(config::below_one)};
  if (const auto warmup = keys.find("ema_warmup"); warmup && warmup->boolean()) {
    if (!settings.ema_decay) warmup->refuse("needs train.ema_decay, such as 0.999");
    settings.ema_decay->warms_up = true;
  }
  if (const auto time = keys.find("max_time")) settings.max_seconds = time->seconds();
  if (const auto stopping = keys.find("early_stopping"))
    settings.patience = stopping->section().require("patience").integer(1);
  return settings;
}

EvalSettings parse_eval(const Section& keys, int64_t train_batch_size) {
  EvalSettings settings;
  keys.allow_one_of("every_epochs", "every_steps");
  if (const auto steps = keys.find("every_steps")) {
    settings.cadence.steps = steps->integer(0);
  } else {
    settings.cadence.epochs = keys.get("every_epochs").integer(0);
  }
  const auto batch_size = keys.find("batch_size");
  settings.has_own_batch_size = batch_size.has_value();
  settings.batch_size = batch_size ? batch_size->integer(1) : train_batch_size;
  if (const auto names = keys.find("metrics")) settings.metrics = metrics::parse_requests(*names);
  return settings;
}

CheckpointSettings parse_checkpoint(const Section& keys) {
  CheckpointSettings settings{.monitor = optim::Monitor(keys, "")};
  settings.cadence = {keys.get("every_steps").integer(0), keys.get("every_epochs").integer(0)};
  settings.every_minutes = keys.get("every_minutes").number(config::non_negative);
  const config::Value keep = keys.get("keep");
  if (!keep.is("all")) settings.keep = keep.integer(1);
  return settings;
}

MlflowSettings parse_mlflow(const Section& keys) {
  const config::Value value = keys.require("uri");
  std::string uri = value.text();
  if (!uri.starts_with("http://") && !uri.starts_with("https://"))
    value.refuse("expected the address of a server, which starts with http:// or https://");
  if (uri.find('@') != std::string::npos)
    value.refuse(
        "checkpoints would hold this password; set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD");
  while (uri.ends_with('/')) uri.pop_back();
  return {uri, keys.get("experiment").text()};
}

LogSettings parse_log(const Section& keys) {
  LogSettings settings{keys.place(), keys.get("every_steps").integer(1)};
  if (const auto prompts = keys.find("samples")) {
    for (const config::Value& prompt : prompts->items()) settings.prompts.push_back(prompt.text());
  }
  if (const auto tokens = keys.find("sample_tokens")) settings.sample_tokens = tokens->integer(1);
  if (const auto mlflow = keys.find("mlflow")) settings.mlflow = parse_mlflow(mlflow->section());
  return settings;
}

data::ModelHints hints_of(const models::Architecture& model, tokenizer::TokenizerPointer given) {
  data::ModelHints hints{std::move(given), model.input_names()};
  const models::TransformersModel* transformers = model.find_transformers();
  if (transformers == nullptr) return hints;
  if (model.as_transformers() != nullptr) hints.classes = transformers->class_names();
  if (transformers->reads_text()) {
    hints.tokenizer = transformers->tokenizer();
    hints.max_positions = transformers->max_positions();
    hints.is_language_model = transformers->is_language_model();
  } else if (!transformers->preprocessing().empty()) {
    hints.image_transforms = [transformers] {
      return models::transforms_of_preprocessor(transformers->preprocessing());
    };
  }
  return hints;
}

/// Catches a key that was written at the top level by mistake, such as `epochs` for `train.epochs`.
void refuse_keys_without_their_block(const Section& root) {
  std::map<std::string, Strings> meant;
  const Strings top_level = top_level_keys();
  for (const config::Key& top : config::block_named("config").keys) {
    if (top.block() == nullptr) continue;
    for (const config::Key& key : top.block()->keys) {
      if (root.has(key.name) && !contains(top_level, key.name))
        meant[key.name].push_back(dotted(top.name, key.name));
    }
  }
  for (const auto& [name, paths] : meant)
    root.require(name).refuse(fmt::format("unknown key; did you mean {}?", join(paths, " or ")));
}

void sort_top_level(config::Node& tree) {
  const Strings order = top_level_keys();
  const auto position = [&](const config::Node& node) {
    return std::find(order.begin(), order.end(), node.key);
  };
  tree.children.sort([&](const config::Node& a, const config::Node& b) { return position(a) < position(b); });
}

}  // namespace

void Settings::set_batch_size(int64_t batch_size) {
  train.micro_batches = train.global_batch_size() / batch_size;
  train.batch_size = batch_size;
  if (!eval.has_own_batch_size) eval.batch_size = batch_size;
}

config::Layers new_layers(const std::vector<Path>& files, const Strings& overrides) {
  config::Layers layers(
      {.alternatives = {{"train", "epochs", "steps"},
                        {"train", "global_batch_size", "gradient_accumulation"},
                        {"eval", "every_epochs", "every_steps"},
                        {"schedule", "warmup_steps", "warmup_epochs"},
                        {"schedule", "milestone_steps", "milestone_epochs"},
                        {"schedule", "min_factor", "min_lr"},
                        {"", "lr", "lr_mult"},
                        {"", "frozen", "frozen_epochs"},
                        {"", "classes", "target_shape"},
                        {"", "scale_factor", "size_of"},
                        {"", "holdout", "folds"}},
       .implied_types = {{"layers", "sequential"}, {"holdout", "holdout"}, {"folds", "holdout"}}});
  for (const Path& file : files) layers.add_file(file);
  for (const std::string& assignment : overrides) layers.add_override(assignment);
  return layers;
}

void allow_top_level_keys(const Section& root) {
  refuse_keys_without_their_block(root);
  root.allow_only(top_level_keys());
}

namespace {

Settings parse_stated(config::Node& tree, int ranks, config::Attachments& attachments) {
  config::Reader reader(tree, attachments);
  const Section root = reader.root();
  // Check this first, so that a misspelt block is reported as such, and not as a missing one.
  allow_top_level_keys(root);
  const auto named_tokenizer = root.find("tokenizer");
  const auto given = named_tokenizer ? tokenizer::PretrainedTokenizer::parse(*named_tokenizer) : nullptr;
  models::Architecture model(root.require("model"), given);
  const data::ModelHints hints = hints_of(model, given);
  data::Splits data(root.require("data").section(), hints);
  const optim::Settings optimizer(root.require("optimizer").section());
  const UpdateSettings update = parse_update(root.require("train").section(), ranks);
  const bool has_masks = data.has_masks();
  Settings settings{.seed = static_cast<uint64_t>(root.get("seed").integer(0, INT64_MAX)),
                    .device = runtime::parse_device(root, update.reproducible),
                    .output_dir = root.require("output_dir").path(),
                    .model = std::move(model),
                    .tokenizer = hints.tokenizer,
                    .data = std::move(data),
                    .losses = nn::parse_losses(
                        root.get("loss"), has_masks,
                        [](const Section& keys) { return exported::ExportedModel(keys).as_loss(keys); }),
                    .optimizer = optimizer,
                    .schedule = optim::Schedule(block(root, "schedule"), optimizer.lr()),
                    .train = update,
                    .eval = parse_eval(block(root, "eval"), update.batch_size),
                    .checkpoint = parse_checkpoint(block(root, "checkpoint")),
                    .log = parse_log(block(root, "log"))};
  settings.eval.metrics.push_back(settings.checkpoint.monitor.request());
  if (const auto& plateau = settings.schedule.plateau())
    settings.eval.metrics.push_back(plateau->monitor().request());
  reader.finish();
  sort_top_level(tree);
  attachments = std::move(reader.attachments());
  return settings;
}

}  // namespace

Settings parse_settings(config::Node& tree, int ranks, config::Attachments& attachments) {
  const auto parse = [&](config::Node& stated) { return parse_stated(stated, ranks, attachments); };
  derive_keys(tree, attachments, parse);
  return parse(tree);
}

}  // namespace trainer
