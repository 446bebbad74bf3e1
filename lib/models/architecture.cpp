#include "models/architecture.hpp"

#include <algorithm>

#include "data/text/inputs.hpp"
#include "exported/exported_model.hpp"
#include "models/input_usage.hpp"
#include "models/layer_table.hpp"

namespace trainer::models {
namespace {

constexpr int64_t max_layers = 10'000;
constexpr std::string_view container_input = "input";

std::string parse_name(const config::Value& value) {
  std::string name = value.text();
  if (name.find_first_of(".*?[]= \t") != std::string::npos)
    value.refuse("a name cannot hold a space or any of . * ? [ ] =");
  if (name == container_input) value.refuse("input is reserved for a container's input");
  return name;
}

/// `input` is the container's input. It is empty where the data has several, and none has been chosen.
Value resolve(const nn::Reference& reference, const nn::Scope& container, const Values& input) {
  if (reference.name != container_input) return reference.value_within(container);
  if (input.empty()) reference.refuse_as_ambiguous(container.trace());
  return input[0];
}

/// Looks among the earlier layers of the container, and then in each container around it.
const nn::Trace::Call& find_shared(const nn::Scope& container, const nn::Reference& reference) {
  for (Strings outer = split(container.path(), '.');; outer.pop_back()) {
    if (const nn::Trace::Call* call = container.trace().find_call(join(outer, "."), reference.name))
      return *call;
    if (outer.empty()) break;
  }
  reference.place.refuse(fmt::format("there is no earlier layer {}; {}", reference.name,
                                     suggest(reference.name, container.trace().names_within(""))));
}

}  // namespace

graph::Precision parse_precision(const config::Value& value) {
  return static_cast<graph::Precision>(
      value.choice({graph::precision_names.begin(), graph::precision_names.end()}));
}

/// One layer as the config gives it.
struct Architecture::Entry : Wiring {
  std::optional<nn::Reference> size_of;
  std::optional<nn::WeightsFile> weights;
  std::optional<graph::Precision> precision;
  std::optional<TransformersModel> transformers;
  std::shared_ptr<const nn::Lora> lora;
  nn::Layer layer;
  int64_t layer_count = 1;
  bool has_convolutions = false;

  Entry(const config::Value& value, std::string default_name, const tokenizer::TokenizerPointer& tokenizer);
  // A sequential's `layer` points back to it.
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

  /// `input` and `previous` hold one value, or none where the data has several inputs.
  Value apply(const nn::Scope& container, const nn::Scope& scope, const Values& input,
              const Values& previous) const;
  /// Calls `visit` on it and on every layer within it, in order.
  void for_each(const std::function<void(const Entry&)>& visit) const;

 private:
  void parse_layer(const config::Section& keys, const tokenizer::TokenizerPointer& tokenizer);
  void parse_transformers(const config::Section& keys, const tokenizer::TokenizerPointer& tokenizer);
  void parse_lora(const config::Section& keys);
  void parse_exported(const config::Section& keys);
  void parse_sequential(const config::Section& keys, const tokenizer::TokenizerPointer& tokenizer);
  Value apply_children(const nn::Scope& scope, const Values& input) const;
  Values gather_inputs(const nn::Scope& container, const Values& input, const Values& previous) const;
  [[noreturn]] void refuse_shapes(const std::string& layer_type, const Values& values,
                                  const char* complaint) const;
};

Architecture::Entry::Entry(const config::Value& value, std::string default_name,
                           const tokenizer::TokenizerPointer& tokenizer)
    : Wiring{value.place(), std::move(default_name)} {
  const config::Section keys = value.section();
  if (const auto given = keys.find("name")) name = parse_name(*given);
  if (const auto given = keys.find("inputs")) {
    for (const config::Value& item : given->items()) inputs.emplace_back(item);
    if (inputs.empty()) given->refuse("must not be empty");
  }
  if (const auto given = keys.find("precision")) precision = parse_precision(*given);
  if (const auto given = keys.find("shares")) {
    shares.emplace(*given);
    if (keys.has("size_of")) size_of.emplace(keys.require("size_of"));
    if (const auto stated = keys.find("type")) type = lowercase(stated->text());
    return;
  }
  if (const auto given = keys.find("weights")) weights.emplace(*given);
  parse_layer(keys, tokenizer);
  parse_lora(keys);
}

void Architecture::Entry::parse_lora(const config::Section& keys) {
  const auto dtype = keys.find("dtype");
  const bool stores_bf16 = dtype && dtype->word() == "bf16";
  const auto given = keys.find("lora");
  if (!given) {
    if (stores_bf16)
      dtype->refuse("this is for the weights that lora freezes; to compute in bf16, set precision");
    return;
  }
  lora = std::make_shared<const nn::Lora>(
      given->section(), stores_bf16,
      transformers ? transformers->lora_conventions() : nn::Lora::Conventions());
  layer = with_lora(std::move(layer), lora);
}

void Architecture::Entry::parse_layer(const config::Section& keys,
                                      const tokenizer::TokenizerPointer& tokenizer) {
  Strings types = layer_types();
  types.insert(types.end(), {"exported", "pretrained", "sequential"});
  for (const Family& family : families()) types.push_back(family.model_type);
  const bool implied = keys.has("layers") && !keys.has("type");
  type =
      types[(implied ? keys.get_or("type", "sequential") : keys.require("type", {"layers"})).choice(types)];
  if (type == "sequential") return parse_sequential(keys, tokenizer);
  if (type == "pretrained" || find_family(type) != nullptr) return parse_transformers(keys, tokenizer);
  if (type == "upsample" && keys.has("size_of")) size_of.emplace(keys.require("size_of"));
  if (type == "exported") return parse_exported(keys);
  layer = parse_typed_layer(type, keys);
  has_convolutions = is_convolutional(type);
}

void Architecture::Entry::parse_exported(const config::Section& keys) {
  const exported::ExportedModel model(keys);
  layer = model.as_layer();
  has_convolutions = model.has_convolutions();
  for (const auto& [argument, tensor] : model.arguments()) {
    const InputKind of_floats = tensor.shape.size() == 4 ? InputKind::image : InputKind::tensor;
    arguments.emplace_back(argument, tensor.dtype == DType::i64 ? InputKind::ids : of_floats);
  }
}

void Architecture::Entry::parse_transformers(const config::Section& keys,
                                             const tokenizer::TokenizerPointer& tokenizer) {
  layer = transformers.emplace(type, keys, tokenizer).as_layer(type);
  has_convolutions = !transformers->reads_text();
  needs_only_first_argument = true;
  if (has_convolutions) arguments.emplace_back("pixel_values", InputKind::image);
  for (const std::string_view input : data::text_inputs) {
    if (transformers->reads_text() &&
        (input != data::token_type_ids || transformers->family().model_type == "bert"))
      arguments.emplace_back(input, InputKind::ids);
  }
}

void Architecture::Entry::parse_sequential(const config::Section& keys,
                                           const tokenizer::TokenizerPointer& tokenizer) {
  const config::Value layers = keys.require("layers");
  if (!layers.is_list() || layers.items().empty()) layers.refuse("expected a list of layers");
  std::set<std::string> names;
  layer_count = 0;
  for (const config::Value& item : layers.items()) {
    const auto child = std::make_shared<const Entry>(item, std::to_string(children.size()), tokenizer);
    if (!names.insert(child->name).second)
      item.refuse(fmt::format("an earlier layer is also named {}", child->name));
    layer_count += child->layer_count;
    has_convolutions |= child->has_convolutions;
    children.push_back(child);
  }
  if (const auto value = keys.find("repeat")) repeat = value->integer(1, max_layers);
  if (const auto value = keys.find("output")) output.emplace(*value);
  layer_count *= repeat.value_or(1);
  if (layer_count > max_layers)
    keys.refuse(fmt::format("expands to {} layers, over the limit of {}", layer_count, max_layers));

  layer = {.type = type, .needs_input = false};
  layer.apply = [this](const nn::Scope& scope, const Values& input) { return apply_children(scope, input); };
  if (!repeat) return;
  layer.apply = [once = layer, copies = *repeat](const nn::Scope& scope, Values values) {
    for (int64_t copy = 0; copy < copies; ++copy)
      values = {(scope / std::to_string(copy)).call(once, values)};
    return values[0];
  };
}

Value Architecture::Entry::apply_children(const nn::Scope& scope, const Values& input) const {
  Values previous = input.empty() ? input : Values{nn::only_input(input)};
  for (const auto& child : children)
    previous = {static_cast<const Entry&>(*child).apply(scope, scope / child->name, input, previous)};
  return output ? output->output_within(scope) : previous[0];
}

Values Architecture::Entry::gather_inputs(const nn::Scope& container, const Values& input,
                                          const Values& previous) const {
  if (inputs.empty()) return previous;
  Values values;
  for (const nn::Reference& reference : inputs) values.push_back(resolve(reference, container, input));
  return values;
}

Value Architecture::Entry::apply(const nn::Scope& container, const nn::Scope& scope, const Values& input,
                                 const Values& previous) const {
  const Values values = gather_inputs(container, input, previous);
  nn::Trace::Call call = shares ? find_shared(container, *shares)
                                : nn::Trace::Call{.tensor_prefix = scope.tensor_prefix(), .layer = layer};
  if (shares && !type.empty() && type != call.layer.type)
    place.refuse(fmt::format("its type is {}, but it shares a {}", type, call.layer.type));
  if (values.empty() && call.layer.needs_input) {
    place.refuse(fmt::format("the data has several inputs, so a first layer must name one in inputs: {}",
                             join(nn::input_names(container.trace()))));
  }
  if (precision) call.layer.precision = precision;
  if (weights) scope.start_from(*weights);
  Values operands = values;
  if (size_of) operands.push_back(resolve(*size_of, container, input));
  try {
    return scope.sharing(call.tensor_prefix).call(call.layer, operands);
  } catch (const ShapeError& error) {
    refuse_shapes(call.layer.type, values, error.what());
  }
}

void Architecture::Entry::refuse_shapes(const std::string& layer_type, const Values& values,
                                        const char* complaint) const {
  Strings shapes;
  for (size_t i = 0; values.size() > 1 && i < values.size(); ++i) {
    shapes.push_back(fmt::format("{} is {}", inputs[i].name, to_string(values[i].shape())));
  }
  refuse("{} ({}): {}{}{}", place.to_string(), layer_type, complaint, shapes.empty() ? "" : ": ",
         join(shapes));
}

void Architecture::Entry::for_each(const std::function<void(const Entry&)>& visit) const {
  visit(*this);
  for (const auto& child : children) static_cast<const Entry&>(*child).for_each(visit);
}

Architecture::Architecture(const config::Value& model, const tokenizer::TokenizerPointer& tokenizer)
    : root_(std::make_shared<const Entry>(model, "", tokenizer)) {}

Strings Architecture::input_names() const {
  Strings names;
  root_->for_each([&](const Entry& entry) {
    for (const nn::Reference& input : entry.inputs) names.push_back(input.name);
    for (const auto& [argument, kind] : entry.arguments) names.push_back(argument);
  });
  return names;
}

const TransformersModel* Architecture::find_transformers() const {
  const TransformersModel* first = nullptr;
  root_->for_each([&](const Entry& entry) {
    if (first == nullptr && entry.transformers) first = &*entry.transformers;
  });
  return first;
}

const TransformersModel* Architecture::as_transformers() const {
  return root_->transformers ? &*root_->transformers : nullptr;
}

bool Architecture::has_lora() const {
  bool found = false;
  root_->for_each([&](const Entry& entry) { found |= entry.lora != nullptr; });
  return found;
}

const nn::Lora* Architecture::lora() const { return root_->lora.get(); }

const config::Place& Architecture::place() const { return root_->place; }

bool Architecture::has_convolutions() const { return root_->has_convolutions; }

std::vector<data::InputUsage> Architecture::input_usage(const Strings& names) const {
  return find_input_usage(*root_, names);
}

config::Place Architecture::place_of(const std::string& path) const { return find_place(*root_, path); }

Value Architecture::apply(nn::Trace& trace) const {
  const nn::Scope scope(trace);
  const Values input = trace.inputs.size() == 1 ? Values{trace.inputs[0].second} : Values();
  return root_->apply(scope, scope, input, input);
}

}  // namespace trainer::models
