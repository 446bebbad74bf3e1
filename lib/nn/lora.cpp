#include "nn/lora.hpp"

#include <algorithm>
#include <cmath>

#include "nn/functional.hpp"
#include "tokenizer/pattern.hpp"

namespace trainer::nn {
namespace {

constexpr std::string_view all_linear = "all-linear";

bool ends_with_module(const std::string& name, const std::string& end) {
  return name == end || name.ends_with("." + end);
}

bool lies_in_module(const std::string& name, const std::string& module) {
  return ("." + name + ".").find("." + module + ".") != std::string::npos;
}

/// The last part of each name, once.
Strings distinct_endings(const Strings& names) {
  std::set<std::string> endings;
  for (const std::string& name : names) endings.insert(name.substr(name.rfind('.') + 1));
  return {endings.begin(), endings.end()};
}

/// x goes through `down` and then `up`.
struct LowRank {
  Value down;
  Value up;
};

std::optional<LowRank> find_adapter(const Scope& scope, const std::string& module, Adapter::Kind kind,
                                    int64_t inputs, int64_t outputs) {
  const Lora* lora = scope.lora();
  if (lora == nullptr) return std::nullopt;
  const std::string name = scope.name_under_lora(module);
  if (lora->saves(name)) return std::nullopt;
  scope.trace().adaptable_modules.push_back(name);
  if (!lora->targets(name, kind)) return std::nullopt;
  const Adapter adapter{dotted(scope.tensor_prefix(), module), kind, lora->scale()};
  std::vector<Adapter>& adapters = scope.trace().adapters;
  if (std::ranges::count(adapters, adapter.module, &Adapter::module) == 0) adapters.push_back(adapter);
  // One factor starts as zeros, so that the model starts as it was.
  const bool is_table = kind == Adapter::Kind::embedding;
  const Initializer down{Initializer::Kind::uniform,
                         is_table ? 0 : 1 / std::sqrt(static_cast<float>(inputs))};
  const Initializer up{Initializer::Kind::normal, is_table ? 1.0F : 0};
  return LowRank{scope.adapter(adapter.down_name(), {{lora->rank(), inputs}}, down),
                 scope.adapter(adapter.up_name(), {{outputs, lora->rank()}}, up)};
}

Value through_down(const Scope& scope, const LowRank& factors, Value x) {
  const Value dropped = drop_in_row_major(scope, x, scope.lora()->dropout());
  return apply_linear(scope, dropped, factors.down, std::nullopt) * scope.lora()->scale();
}

}  // namespace

Lora::Lora(const config::Section& keys, bool stores_bf16, Conventions conventions)
    : rank_(keys.get("r").integer(1, 1 << 16)),
      alpha_(keys.get("lora_alpha").number(config::positive)),
      dropout_(keys.get("lora_dropout").number(config::below_one)),
      is_rank_stabilized_(keys.get("use_rslora").boolean()),
      stores_bf16_(stores_bf16),
      conventions_(std::move(conventions)) {
  const config::Value targets = keys.get_or("target_modules", conventions_.default_targets);
  for (const config::Value& item : targets.items()) targets_.push_back({item.text(), item.place()});
  if (targets_.empty()) targets.refuse("must not be empty");
  if (!targets.is_list() && targets.text().find_first_of("*+|([\\") != std::string::npos) {
    try {
      pattern_ = std::make_shared<const tokenizer::Pattern>(fmt::format("^(?:{})$", targets.text()));
    } catch (const InputError& error) {
      targets.refuse(error.what());
    }
  }
  if (const auto saved = keys.find("modules_to_save")) {
    for (const config::Value& item : saved->items()) saved_.push_back({item.text(), item.place()});
  }
}

float Lora::scale() const {
  const auto rank = static_cast<double>(rank_);
  return static_cast<float>(alpha_ / (is_rank_stabilized_ ? std::sqrt(rank) : rank));
}

Strings Lora::modules_to_save() const {
  Strings names;
  for (const Name& name : saved_) names.push_back(name.text);
  for (const std::string& head : conventions_.heads) {
    if (std::ranges::count(names, head) == 0) names.push_back(head);
  }
  return names;
}

bool Lora::is_named_by(const Name& target, const std::string& module) const {
  if (target.text == all_linear) return module != conventions_.output_layer || module.empty();
  bool matches = !pattern_ && ends_with_module(module, target.text);
  if (pattern_) pattern_->for_each_match(module, [&](size_t /*begin*/, size_t /*end*/) { matches = true; });
  return matches;
}

bool Lora::targets(const std::string& module, Adapter::Kind kind) const {
  return std::ranges::any_of(targets_, [&](const Name& target) {
    return is_named_by(target, module) && (kind != Adapter::Kind::embedding || target.text != all_linear);
  });
}

bool Lora::saves(const std::string& name) const {
  return std::ranges::any_of(modules_to_save(),
                             [&](const std::string& module) { return lies_in_module(name, module); });
}

void Lora::check_matches(const Strings& modules, const Strings& tensors) const {
  for (const Name& target : targets_) {
    if (std::ranges::any_of(modules, [&](const std::string& module) { return is_named_by(target, module); }))
      continue;
    if (modules.empty()) target.place.refuse("the layer holds no linear layer to adapt");
    target.place.refuse(fmt::format("{} matches no linear layer or embedding; {}", target.text,
                                    suggest(target.text, distinct_endings(modules))));
  }
  for (const Name& saved : saved_) {
    if (std::ranges::any_of(tensors,
                            [&](const std::string& name) { return lies_in_module(name, saved.text); }))
      continue;
    Strings owners;
    for (const std::string& name : tensors) owners.push_back(name.substr(0, name.rfind('.')));
    saved.place.refuse(
        fmt::format("{} matches no module; {}", saved.text, suggest(saved.text, distinct_endings(owners))));
  }
}

Layer with_lora(Layer layer, std::shared_ptr<const Lora> lora) {
  layer.apply = [apply = layer.apply, lora = std::move(lora)](const Scope& outer, const Values& inputs) {
    graph::require(outer.lora() == nullptr, "a layer around it already has lora");
    Trace& trace = outer.trace();
    trace.adaptable_modules.clear();
    const Value output = apply(outer.with_lora(*lora), inputs);
    const std::string prefix = outer.tensor_prefix().empty() ? "" : outer.tensor_prefix() + ".";
    Strings tensors;
    for (const auto& [name, value] : trace.parameters) {
      if (name.starts_with(prefix)) tensors.push_back(name.substr(prefix.size()));
    }
    lora->check_matches(trace.adaptable_modules, tensors);
    return output;
  };
  return layer;
}

Value adapted_linear(const Scope& scope, const std::string& module, Value x, Value weight,
                     std::optional<Value> bias, bool is_transposed) {
  const Value y = apply_linear(scope, x, weight, bias, is_transposed);
  const auto kind = is_transposed ? Adapter::Kind::transposed_linear : Adapter::Kind::linear;
  const auto factors = find_adapter(scope, module, kind, x.shape().back(), y.shape().back());
  return factors ? y + apply_linear(scope, through_down(scope, *factors, x), factors->up, std::nullopt) : y;
}

Value adapted_embedding(const Scope& scope, const graph::Embedding& op, Value table, Value ids) {
  const Value y = cast(emit(op, {table, ids}), DType::f32);
  const auto factors = find_adapter(scope, "", Adapter::Kind::embedding, table.shape()[0], table.shape()[1]);
  if (!factors) return y;
  const Value narrow = emit(op, {graph::permute(factors->down, {1, 0}), ids}) * scope.lora()->scale();
  return y + apply_linear(scope, narrow, factors->up, std::nullopt);
}

Value adapted_output_layer(const Scope& scope, Value x, Value weight) {
  if (const auto factors =
          find_adapter(scope, "", Adapter::Kind::linear, weight.shape()[1], weight.shape()[0])) {
    x = graph::concat({x, through_down(scope, *factors, x)}, x.type().rank() - 1);
    weight = graph::concat({weight, factors->up}, 1);
  }
  return apply_linear(scope, x, weight, std::nullopt);
}

void merge_adapters(formats::NamedTensors& tensors, const std::vector<Adapter>& adapters) {
  for (const Adapter& adapter : adapters) {
    const HostTensor down = std::move(tensors.extract(adapter.down_name()).mapped());
    const HostTensor up = std::move(tensors.extract(adapter.up_name()).mapped());
    const std::span<float> weight = tensors.at(dotted(adapter.module, "weight")).as<float>();
    const int64_t rank = down.type.shape[0];
    const int64_t inputs = down.type.shape[1];
    const int64_t outputs = up.type.shape[0];
    const bool has_outputs_first = adapter.kind == Adapter::Kind::linear;
    std::vector<float> change(inputs);
    for (int64_t output = 0; output < outputs; ++output) {
      std::ranges::fill(change, 0.0F);
      for (int64_t k = 0; k < rank; ++k) {
        const float factor = up.as<float>()[output * rank + k];
        const float* row = &down.as<float>()[k * inputs];
        for (int64_t input = 0; input < inputs; ++input) change[input] += factor * row[input];
      }
      for (int64_t input = 0; input < inputs; ++input)
        weight[has_outputs_first ? output * inputs + input : input * outputs + output] +=
            adapter.scale * change[input];
    }
  }
}

}  // namespace trainer::nn
