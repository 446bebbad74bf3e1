#include "settings/derived_keys.hpp"

#include <fmt/ranges.h>

#include "base/log.hpp"
#include "config/yaml.hpp"
#include "settings/training_targets.hpp"
#include "settings/usage.hpp"

namespace trainer {
namespace {

using config::Node;

/// A key whose value comes from the data.
struct Blank {
  /// Each may depend on those of the kinds before it.
  enum class Kind { outputs, task, class_weights, pos_weight, deviation, mean };

  Kind kind;
  Node* map;
  std::string key;
  std::string path;      ///< Of the map in the config.
  std::string stand_in;  ///< As YAML. It lets the config be parsed before the value is known.
  std::string layer;
  size_t loss = 0;

  [[noreturn]] void refuse(std::string_view message) const {
    config::Place{map->origin, dotted(path, key)}.refuse(message);
  }

  void fill(const std::string& yaml) const {
    Node value = config::parse_yaml("[" + yaml + "]", {}).children.front();
    value.set_origin(map->origin);
    map->set(key, std::move(value));
  }
};

std::string word_at(const Node& map, const char* key) {
  const Node* value = map.is_map() ? map.find(key) : nullptr;
  return value != nullptr && value->is_scalar() ? lowercase(value->text) : "";
}

void find_in_layer(Node& layer, const std::string& path, const std::string& name,
                   std::vector<Blank>& blanks) {
  using enum Blank::Kind;
  for (const auto& [key, kind] : {std::pair{"num_classes", outputs},
                                  {"out_features", outputs},
                                  {"out_channels", outputs},
                                  {"factor", deviation},
                                  {"offset", mean}}) {
    if (word_at(layer, key) == "auto") blanks.push_back({kind, &layer, key, path, "2", name});
  }
  Node* layers = layer.is_map() ? layer.find("layers") : nullptr;
  if (layers == nullptr || !layers->is_list()) return;
  size_t index = 0;
  for (Node& child : layers->children) {
    const std::string position = std::to_string(index++);
    const Node* own = child.is_map() ? child.find("name") : nullptr;
    find_in_layer(child, dotted(path + ".layers", position),
                  dotted(name, own != nullptr ? own->text : position), blanks);
  }
}

bool has_open_task(const Node& loss) {
  const std::string type = word_at(loss, "type");
  return (type == "focal" || type == "dice") && loss.find("task") == nullptr;
}

/// Losses on one target must agree on whether it holds class labels.
std::string provisional_task(const Node& loss, const std::vector<Node*>& all) {
  for (const Node* other : all) {
    const std::string type = word_at(*other, "type");
    const bool takes_labels = type.empty() || type == "cross_entropy" || has_open_task(*other) ||
                              word_at(*other, "task") == "multiclass";
    if (!takes_labels && word_at(*other, "target") == word_at(loss, "target")) return "binary";
  }
  return "multiclass";
}

void find_in_losses(Node& block, std::vector<Blank>& blanks) {
  std::vector<Node*> losses;
  for (Node& item : block.children) losses.push_back(&item);
  if (!block.is_list()) losses = {&block};
  for (size_t i = 0; i < losses.size(); ++i) {
    const auto add = [&](Blank::Kind kind, const char* key, std::string stand_in) {
      blanks.push_back({kind, losses[i], key, block.is_list() ? fmt::format("loss.{}", i) : "loss",
                        std::move(stand_in), "", i});
    };
    if (has_open_task(*losses[i])) add(Blank::Kind::task, "task", provisional_task(*losses[i], losses));
    if (word_at(*losses[i], "class_weights") == "balanced")
      add(Blank::Kind::class_weights, "class_weights", "[1]");
    if (word_at(*losses[i], "pos_weight") == "balanced") add(Blank::Kind::pos_weight, "pos_weight", "1");
  }
}

std::vector<Blank> find_blanks(Node& tree) {
  std::vector<Blank> blanks;
  if (Node* model = tree.find("model")) find_in_layer(*model, "model", "", blanks);
  if (Node* loss = tree.find("loss")) find_in_losses(*loss, blanks);
  std::ranges::stable_sort(blanks, {}, &Blank::kind);
  return blanks;
}

/// The loss whose `output` is the layer or a container around it. Failing that, all losses on the data must
/// have one target.
size_t loss_of_layer(const Blank& blank, const Settings& settings) {
  std::map<std::string, size_t> by_target;
  std::optional<size_t> of_whole_model;
  for (size_t i = 0; i < settings.losses.size(); ++i) {
    const auto target = settings.losses[i].data_target(settings.data.target_names());
    if (!target) continue;
    const std::string output = settings.losses[i].output_name();
    if (!output.empty() && (blank.layer + ".").starts_with(output + ".")) return i;
    if (output.empty() && !of_whole_model) of_whole_model = i;
    by_target.emplace(*target, i);
  }
  if (of_whole_model) return *of_whole_model;
  if (by_target.size() == 1) return by_target.begin()->second;
  blank.refuse(by_target.empty()
                   ? "auto follows a target of the data, but no loss reads one"
                   : "the data has several targets, so auto needs a loss whose output is this layer");
}

int64_t count_outputs(const Settings& settings, const nn::Loss& loss, size_t target,
                      const TrainingTargets& data) {
  if (data.examples().predicts_tokens() && settings.tokenizer) return settings.tokenizer->tokenizer().size();
  if (loss.takes_labels()) return data.class_count(target, loss.ignore_index());
  const Shape& shape = data.shape(target);
  // A target of two axes is a mask, with one value for each pixel.
  return shape.empty() || shape.size() == 2 ? 1 : shape[0];
}

/// Unless its task says otherwise, a loss takes a target of several channels as a mask for each label. A
/// focal loss also takes a row of several numbers as one for each label.
bool has_value_per_label(const std::vector<Blank>& blanks, size_t loss, const Shape& target) {
  const auto open = std::ranges::find_if(
      blanks, [loss](const Blank& blank) { return blank.kind == Blank::Kind::task && blank.loss == loss; });
  if (open == blanks.end() || target.empty() || target[0] == 1) return false;
  return target.size() == 3 || (target.size() == 1 && word_at(*open->map, "type") == "focal");
}

std::string derive(const Blank& blank, const std::vector<Blank>& all, const Settings& settings,
                   const TrainingTargets& data) {
  using enum Blank::Kind;
  const size_t index = blank.path.starts_with("loss") ? blank.loss : loss_of_layer(blank, settings);
  const nn::Loss& loss = settings.losses[index];
  const std::optional<size_t> target = target_position(settings, loss, data.examples().usage());
  if (!target && blank.kind == task) return "binary";
  if (!target)
    blank.refuse("balanced counts the labels of the data, but this loss's target is an input or a layer");
  if (blank.kind == outputs && has_value_per_label(all, index, data.shape(*target)))
    return std::to_string(data.shape(*target)[0]);
  if (blank.kind == outputs) return std::to_string(count_outputs(settings, loss, *target, data));
  if (blank.kind == deviation || blank.kind == mean) {
    const auto [centre, spread] = data.mean_and_deviation(*target);
    return fmt::format("{:.9g}", blank.kind == mean ? centre : spread);
  }
  const Shape output = output_shapes(settings, data.examples())[index];
  if (blank.kind == task) return squeezed(output) == squeezed(data.shape(*target)) ? "binary" : "multiclass";
  const int64_t classes = output.empty() ? 1 : data.examples().predicts_tokens() ? output.back() : output[0];
  return fmt::format(
      "[{:.9g}]",
      fmt::join(blank.kind == pos_weight ? data.balanced_positive_weights(*target, classes)
                                         : data.balanced_class_weights(*target, classes, loss.ignore_index()),
                ", "));
}

}  // namespace

void derive_keys(Node& tree, config::Attachments& attachments, const std::function<Settings(Node&)>& parse) {
  const std::vector<Blank> blanks = find_blanks(tree);
  if (blanks.empty()) return;
  // The run will say all of it again.
  const log::Silence silence;
  std::string question;
  for (const Blank& blank : blanks) {
    blank.fill(blank.stand_in);
    question += dotted(blank.path, blank.key);
  }
  Node provisional = tree;
  const Settings settings = parse(provisional);
  for (const char* key : {"model", "data", "loss", "tokenizer"}) {
    if (const Node* block = provisional.find(key)) question += config::to_one_line(*block);
  }
  const std::string name = fmt::format("derived/{:016x}", stable_hash(question));
  if (const auto known = attachments.find(name); known != attachments.end()) {
    const Strings answers = split(known->second, '\n');
    for (size_t i = 0; i < blanks.size(); ++i) blanks[i].fill(answers.at(i));
    return;
  }
  const TrainingTargets data(settings);
  Strings answers;
  for (const Blank& blank : blanks) {
    provisional = tree;
    blank.fill(answers.emplace_back(derive(blank, blanks, parse(provisional), data)));
  }
  attachments[name] = join(answers, "\n");
}

}  // namespace trainer
