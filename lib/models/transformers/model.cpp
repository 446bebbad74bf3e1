#include "models/transformers/model.hpp"

#include "base/contains.hpp"
#include "config/json.hpp"
#include "formats/json.hpp"
#include "models/transformers/file_names.hpp"

namespace trainer::models {
namespace {

using formats::Json;

/// The keys of config.json that the family's parser reads.
Strings config_keys(const Family& family) {
  Strings names;
  for (const config::Variant& variant : config::block_named("layer").variants) {
    if (!contains(variant.types, family.model_type)) continue;
    for (const config::Key& key : variant.keys) names.push_back(key.name);
  }
  std::erase(names, "num_classes");
  return names;
}

/// `given` with the values that the parser has read from `node`.
std::string config_as_read(Json given, const Family& family, const config::Node& node) {
  given["model_type"] = family.model_type;
  for (const std::string& key : config_keys(family)) {
    given.erase(key);
    if (const config::Node* value = node.find(key)) given[key] = to_json(*value);
  }
  return given.dump();
}

const Family& family_named_in(const Json& config) {
  const auto type = formats::member_or<std::string>(config, "model_type", "");
  if (const Family* family = find_family(type)) return *family;
  Strings known;
  for (const Family& family : families()) known.push_back(family.model_type);
  refuse("the model_type \"{}\" is not supported; {} are. For any other model, use type: exported", type,
         join(known));
}

void refuse_unsupported_keys(const Json& config, const Family& family) {
  auto fixed = family.fixed_keys;
  fixed.insert(fixed.end(), {{"quantization_config", "null"}, {"pruned_heads", "{}"}});
  for (const auto& [key, supported] : fixed) {
    const Json& given = formats::member(config, key.c_str());
    for (const Json& value : given.is_array() ? given : Json::array({given})) {
      if (!value.is_null() && value != Json::parse(supported))
        refuse("{} is {}, but only {} is supported", key, value.dump().substr(0, 80), supported);
    }
  }
}

/// Transformers has two keys for the rotary embedding's type and two places for its base. An override must
/// win over whichever the file uses.
void make_way_for_rope(config::Node& tree) {
  for (const char* key : {"rope_parameters", "rope_scaling"}) {
    config::Node* rope = tree.find(key);
    if (rope == nullptr || !rope->is_map() || rope->find("rope_theta") == nullptr) continue;
    tree.set("rope_theta", *rope->find("rope_theta"));
    rope->erase("rope_theta");
  }
}

void apply_overrides(config::Node& tree, const config::Value& overrides, const Family& family) {
  const Strings harmless{"attn_implementation", "gradient_checkpointing", "use_cache"};
  const Strings known = config_keys(family);
  if (!overrides.is_map()) overrides.refuse("expected keys of config.json, as in {key: value}");
  make_way_for_rope(tree);
  for (const config::Node& given : overrides.node().children) {
    if (contains(harmless, given.key)) continue;
    if (!contains(known, given.key)) {
      config::Place{given.origin, dotted(overrides.place().path, given.key)}.refuse(
          fmt::format("this key of {} is unknown, or cannot be changed; {}", family.model_type,
                      suggest(given.key, known)));
    }
    if (given.key == "rope_parameters") tree.erase("rope_scaling");
    if (given.key == "rope_scaling") tree.erase("rope_parameters");
    tree.set(given.key, given);
  }
}

/// The size of the classifier that the folder holds, if it holds one.
std::optional<int64_t> count_labels(const Json& config) {
  const Json& classes = formats::member(config, "architectures");
  const std::string name = classes.empty() ? "" : classes.at(0).get<std::string>();
  if (!name.ends_with("ForSequenceClassification") && !name.ends_with("ForImageClassification"))
    return std::nullopt;
  const Json& labels = formats::member(config, "id2label");
  return labels.empty() ? formats::member_or<int64_t>(config, "num_labels", 2) : std::ssize(labels);
}

Strings label_names(const Json& config) {
  const Json& labels = formats::member(config, "id2label");
  Strings names;
  for (size_t id = 0; id < labels.size(); ++id) {
    const Json& name = formats::member(labels, std::to_string(id).c_str());
    if (!name.is_string()) return {};
    names.push_back(name);
  }
  return names;
}

}  // namespace

TransformersModel::TransformersModel(const std::string& type, const config::Section& keys,
                                     tokenizer::TokenizerPointer tokenizer)
    : family_(find_family(type)), tokenizer_(std::move(tokenizer)) {
  const bool needs_classes = family_ != nullptr && family_->kind != Family::Kind::decoder;
  if (const auto classes = needs_classes ? keys.require("num_classes") : keys.find("num_classes"))
    num_classes_ = classes->integer(0);
  if (family_ == nullptr) {
    parse_pretrained(keys);
    return;
  }
  network_ = family_->parse(
      keys, [&] { return tokenizer_ ? std::optional(tokenizer_->tokenizer().size()) : std::nullopt; });
  config_json_ = config_as_read(Json::object(), *family_, keys.node());
}

void TransformersModel::parse_pretrained(const config::Section& keys) {
  const config::Value path = keys.require("path");
  const hub::Location folder(path);
  const hub::Location file = folder / "config.json";
  const std::string& text = file.attach(path);
  if (text.empty()) path.refuse(folder.complain_of_missing("config.json"));
  Json given;
  std::optional<int64_t> labels;
  try {
    formats::reading(file.name(), [&] {
      given = formats::parse_json(text);
      family_ = &family_named_in(given);
      refuse_unsupported_keys(given, *family_);
      labels = count_labels(given);
      class_names_ = label_names(given);
    });
  } catch (const InputError& error) {
    path.refuse(error.what());
  }
  config::Node tree = config::from_json(
      given, {std::make_shared<const config::Source>(config::Source{file.name(), "", false})});
  if (const auto overrides = keys.find("config")) {
    apply_overrides(tree, *overrides, *family_);
    has_overrides_ = !overrides->node().children.empty();
  }
  tree.set_text("type", family_->model_type);
  config::Reader reader(tree);
  network_ = family_->parse(reader.root("layer"), [] { return std::nullopt; });
  config_json_ = config_as_read(given, *family_, tree);

  if (!num_classes_) num_classes_ = labels;
  has_own_labels_ = labels && labels == num_classes_;
  if (!has_own_labels_) class_names_.clear();
  if (!num_classes_ && family_->kind != Family::Kind::decoder)
    keys.refuse(fmt::format("{} has no classifier, so num_classes is needed; 0 gives the pooled features",
                            folder.name()));
  weights_.emplace(path, file_conventions(*family_, network_.ties_embedding));
  if (!reads_text()) preprocessing_ = (folder / "preprocessor_config.json").attach(path);
  if (reads_text() && !tokenizer_) tokenizer_ = tokenizer::PretrainedTokenizer::find(path);
}

bool TransformersModel::is_tied(const nn::Lora* lora) const {
  return network_.ties_embedding &&
         (lora == nullptr || !(lora->saves(family_->embedding) || lora->saves(output_layer_name)));
}

nn::Lora::Conventions TransformersModel::lora_conventions() const {
  return {family_->lora_targets, num_classes_ > 0 ? family_->head_modules : Strings(), output_layer_name};
}

nn::Layer TransformersModel::as_layer(const std::string& type) const {
  const auto apply = [model = std::make_shared<const TransformersModel>(*this)](const nn::Scope& outer,
                                                                                const Values& inputs) {
    graph::require(model->num_classes_ != 0 || outer.trace().mode.samples_per_row == 0,
                   "with num_classes: 0 it cannot take packed rows");
    nn::Scope scope = outer;
    if (model->weights_) {
      scope.start_from_unless_replaced(*model->weights_);
      if (scope.lora() != nullptr) scope = scope.with_base(*model->weights_);
    }
    if (scope.is_wholly_frozen()) scope = scope.in_evaluation();
    return model->network_.apply(scope, inputs, {model->num_classes_, model->is_tied(scope.lora())});
  };
  return {.type = type, .apply = apply, .needs_input = !reads_text()};
}

}  // namespace trainer::models
