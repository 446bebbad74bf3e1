// Checks that the parsers accept every key and word of lib/config/keys.yaml, and no others.
#include <doctest/doctest.h>

#include <map>
#include <set>

#include "base/error.hpp"
#include "base/log.hpp"
#include "config/yaml.hpp"
#include "schema/blocks.hpp"
#include "settings/settings.hpp"
#include "sweep/settings.hpp"

namespace trainer::schema {
namespace {

using Form = Kind::Form;
using Names = std::set<std::string>;

constexpr const char* smallest_config = R"(
output_dir: run
model: {type: relu}
data: {train: {type: synthetic, shape: [2], size: 4, classes: 2}, val: {type: npy, inputs: a, targets: a}}
optimizer: {type: sgd}
train: {epochs: 1, batch_size: 1}
sweep: {parameters: {seed: [1]}}
)";

/// Where in that config each block is tried, and the overrides that make the place.
const std::map<std::string, Strings> places{
    {"config", {""}},
    {"early_stopping", {"train.early_stopping"}},
    {"layer", {"model"}},
    {"backbone", {"model.backbone", "model={type: deeplabv3plus, num_classes: 2}"}},
    {"weights", {"model.weights"}},
    {"lora", {"model.lora"}},
    {"rope", {"model.rope_parameters", "model={type: llama}"}},
    {"split", {"data.train"}},
    {"transform", {"data.train.transforms.0", "data.train.transforms=[{}]"}},
    {"group", {"optimizer.param_groups.0", "optimizer.param_groups=[{match: a}]"}},
    {"mlflow", {"log.mlflow"}},
    {"pruner", {"sweep.pruner"}}};

/// What a type or a key needs beside it.
const std::map<std::string, Strings> companions{{"upsample", {"model.scale_factor=2"}},
                                                {"rand_augment", {"data.train.transforms.0.magnitude=1"}},
                                                {"gaussian_blur", {"data.train.transforms.0.kernel_size=3"}},
                                                {"focal", {"loss.task=multiclass"}},
                                                {"dice", {"loss.task=multiclass"}},
                                                {"synthetic", {"data.train.classes=2"}},
                                                {"multistep", {"schedule.milestone_steps=1"}},
                                                {"train.batch_size", {"train.global_batch_size=6"}},
                                                {"layer.align_corners", {"model.mode=bilinear"}},
                                                {"layer.kernel_size", {"model.padding=0"}},
                                                {"layer.output_padding", {"model.stride=3"}},
                                                {"layer.std", {"model.init=normal"}},
                                                {"layer.padding_idx", {"model.num_embeddings=3"}},
                                                {"layer.padding", {"model.kernel_size=5"}},
                                                {"transform.max_size", {"data.train.transforms.0.size=1"}},
                                                {"layer.dtype", {"model.lora={}"}},
                                                {"group.muon", {"optimizer.type=muon"}},
                                                {"group.alpha", {"optimizer.type=rmsprop"}},
                                                {"group.centered", {"optimizer.type=rmsprop"}},
                                                {"group.betas", {"optimizer.type=adam"}},
                                                {"group.eps", {"optimizer.type=adam"}},
                                                {"group.amsgrad", {"optimizer.type=adam"}},
                                                {"sweep.trials", {"sweep.method=random"}},
                                                {"sweep.seed", {"sweep={method: random, trials: 2}"}},
                                                {"sweep.random_trials", {"sweep={method: tpe, trials: 2}"}}};

const Strings llama3_rope{
    "model={type: llama, rope_parameters: {rope_type: llama3, factor: 8, low_freq_factor: 1, "
    "high_freq_factor: 4, "
    "original_max_position_embeddings: 8}}"};

/// Keys that no value of their kind would suit there, each with a use that must be accepted.
const std::map<std::string, Strings> special_uses{
    {"config.extends", {}},  // Layering takes it before any parser.
    {"config.sweep", {}},
    {"config.tokenizer", {"tokenizer=bytes"}},
    {"optimizer.ns_coefficients", {"optimizer={type: muon, ns_coefficients: [1, 2, 3]}"}},
    {"rope.rope_type", llama3_rope},
    {"rope.factor", {"model={type: llama, rope_parameters: {rope_type: linear, factor: 2}}"}},
    {"rope.low_freq_factor", llama3_rope},
    {"rope.high_freq_factor", llama3_rope},
    {"rope.original_max_position_embeddings", llama3_rope},
    {"layer.shares", {"model=null", "model={shares: a}"}},
    {"transform.kernel_size", {"data.train.transforms=[{type: gaussian_blur, kernel_size: [3, 5]}]"}},
    {"split.folds", {"data.val={folds: 2}"}},
    {"split.fold", {"data.val={folds: 2, fold: 1}"}},
    {"split.group", {"data.val={holdout: 0.5, group: a}"}},
    {"split.split_seed", {"data.val={holdout: 0.5, split_seed: 1}"}},
    {"split.holdout", {"data.val={holdout: 0.5}"}},
    {"split.transforms", {"data.val.transforms=from_train"}},
    {"data.train", {}},
    {"data.val", {}},
    {"data.test", {"data.test={holdout: 0.5}"}},
    {"sweep.parameters", {}},
    {"sweep.method", {"sweep={method: tpe, trials: 2}", "sweep.method=random"}}};

Strings operator+(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Strings entry(const std::map<std::string, Strings>& table, const std::string& name,
              const Strings& otherwise = {}) {
  return table.contains(name) ? table.at(name) : otherwise;
}

config::Node resolve(const Strings& overrides) {
  config::Layers layers = new_layers({}, {});
  layers.add(config::parse_yaml(smallest_config, {"test.yaml", "/"}));
  for (const std::string& assignment : overrides) layers.add_override(assignment);
  config::Node tree = layers.resolve();
  config::Attachments attachments;
  parse_settings(tree, 1, attachments);
  config::Reader reader(*tree.find("sweep"));
  sweep::parse_settings(reader.root("sweep"), 0);
  reader.finish();
  return tree;
}

/// What the error offers in place of a word that means nothing.
Names offered(const Strings& overrides) {
  try {
    resolve(overrides);
  } catch (const InputError& error) {
    const std::string message = error.what();
    const std::string_view lead = "choose from ";
    REQUIRE_MESSAGE(message.find(lead) != std::string::npos, message);
    Names names;
    for (const std::string& name : split(message.substr(message.find(lead) + lead.size()), ','))
      names.emplace(trim(name.substr(0, name.find(" and "))));  // A long list ends in "and 4 more".
    return names;
  }
  return {};
}

std::string listed(const Names& names) { return join({names.begin(), names.end()}); }

std::string smallest(const Block& block, const Variant& variant, const std::string& type);

std::string sample_of(const Kind& kind, const std::string& key) {
  if (key == "uri") return "'http://localhost'";
  switch (kind.form) {
    case Form::integer: return "2";
    case Form::number: return "0.25";
    case Form::boolean: return "false";
    case Form::text: return key == "monitor" || key == "metric" ? "val.loss" : key == "metrics" ? "f1" : "a";
    case Form::path: return "a";
    case Form::duration: return "90s";
    case Form::size: return "8GiB";
    case Form::map: return key.starts_with("target") || key == "inputs" ? "{a: a}" : "{}";
    case Form::word: return kind.name;
    case Form::list: return "[" + sample_of(kind.item.back(), key) + "]";
    case Form::pair: return kind.item[0].form == Form::integer ? "[1, 2]" : "[0.25, 0.5]";
    case Form::block: break;
  }
  const Block& block = config::block_named(kind.name);
  if (block.name == "layer") return "{type: relu}";
  if (block.name == "group") return "{match: a}";
  if (block.name == "data" || block.name == "train") return "{}";
  return block.variants.empty() ? smallest(block, {}, "")
                                : smallest(block, block.variants[0], block.types()[0]);
}

std::string smallest(const Block& block, const Variant& variant, const std::string& type) {
  Strings entries;
  if (!type.empty()) entries.push_back("type: " + type);
  for (const auto* keys : {&block.keys, &variant.keys}) {
    for (const Key& key : *keys) {
      if (key.is_required) entries.push_back(key.name + ": " + sample_of(key.kinds[0], key.name));
    }
  }
  return "{" + join(entries) + "}";
}

/// One block of one type, in a config that is valid.
struct Instance {
  const Block& block;
  std::string path;
  Strings overrides;
  Names names;

  Instance(const Block& whole, const Variant& variant, const std::string& type) : block(whole) {
    overrides = entry(places, block.name, {block.name});
    path = overrides[0];
    overrides.erase(overrides.begin());
    if (!path.empty() && block.name != "data")
      overrides.push_back(path + "=" + smallest(block, variant, type));
    overrides = overrides + entry(companions, type);
    if (!type.empty()) names.insert("type");
    for (const auto* keys : {&block.keys, &variant.keys}) {
      for (const Key& key : *keys) names.insert(key.name);
    }
  }

  Strings set(const std::string& key, const std::string& value) const {
    return overrides + entry(companions, dotted(block.name, key)) + Strings{dotted(path, key) + "=" + value};
  }

  /// A parser that only looks for the key would ignore the table's default, and leave it out of the resolved
  /// config.
  void check_unset(const Key& key) const {
    const Strings unset = set(key.name, "null");
    if (key.default_value) CHECK(resolve(unset).find_path(dotted(path, key.name)) != nullptr);
    if (key.is_required) CHECK_THROWS_AS(resolve(unset), InputError);
  }

  void check(const Key& key) const {
    INFO("key ", key.name);
    if (const auto use = special_uses.find(dotted(block.name, key.name)); use != special_uses.end()) {
      CHECK_NOTHROW(resolve(use->second));
      return;
    }
    Names words;
    for (const Kind& kind : key.kinds) {
      const Strings use = set(key.name, sample_of(kind, key.name));
      CHECK_NOTHROW(resolve(use));
      for (const std::string& known : offered(use + Strings{dotted(path, "zzzzzzzz=1")}))
        CHECK_MESSAGE(names.contains(known), known, " is not in keys.yaml");
      if (kind.form == Form::word && std::isalpha(kind.name[0]) != 0) words.insert(kind.name);
    }
    if (words.size() == key.kinds.size()) CHECK(listed(offered(set(key.name, "zzzzzzzz"))) == listed(words));
    check_unset(key);
  }

  void check(const Variant& variant) const {
    INFO(join(overrides, " "));
    for (const std::string& known : offered(overrides + Strings{dotted(path, "zzzzzzzz=1")}))
      CHECK_MESSAGE(names.contains(known), known, " is not in keys.yaml");
    for (const auto* keys : {&block.keys, &variant.keys}) {
      for (const Key& key : *keys) check(key);
    }
  }
};

}  // namespace

TEST_CASE("the schema has the keys and words that the parsers have") {
  log::show_from(log::Level::error);
  for (const Block& block : all_blocks()) {
    if (block.variants.empty()) Instance(block, {}, "").check(Variant());
    for (const Variant& variant : block.variants) {
      // These open their files as they are parsed. The Python checks cover them.
      if (variant.types == Strings{"exported"} || variant.types == Strings{"pretrained"}) continue;
      for (const std::string& type : variant.types) Instance(block, variant, type).check(variant);
    }
  }
}

TEST_CASE("the schema has the types that the parsers have") {
  // Layers are too many for an error to list, and come from the parser's own table.
  for (const Block& block : all_blocks()) {
    if (block.variants.empty() || block.name == "layer") continue;
    const Strings types = block.types();
    const Instance instance(block, block.variants[0], types[0]);
    CHECK(listed(offered(instance.set("type", "zzzzzzzz"))) == listed({types.begin(), types.end()}));
  }
}

}  // namespace trainer::schema
