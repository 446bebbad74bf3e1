#include "nn/tensors.hpp"

#include "base/text.hpp"
#include "graph/ops/common.hpp"
#include "kernels/random.hpp"

namespace trainer::nn {

HostTensor Tensor::initial_value(uint64_t seed) const {
  if (!is_floating(variable.type.dtype)) return HostTensor({shape(), variable.type.dtype});
  HostTensor tensor({shape()});
  const uint64_t hash = stable_hash(name);
  kernels::RandomStream random({seed, kernels::RandomUse::initial_weights, 0,
                                static_cast<uint32_t>(hash >> 32), static_cast<uint32_t>(hash)});
  for (float& value : tensor.as<float>()) {
    value = initializer.scale;
    if (initializer.kind == Initializer::Kind::uniform) value *= 2 * random.uniform() - 1;
    if (initializer.kind == Initializer::Kind::normal) value *= random.normal();
  }
  if (initializer.zero_row >= 0)
    std::fill_n(&tensor.as<float>()[initializer.zero_row * tensor.type.columns()], tensor.type.columns(),
                0.0F);
  return converted(std::move(tensor), variable.type.dtype);
}

const Tensor& Tensors::declare(const std::string& name, Role role, const TensorType& type,
                               Initializer initializer, LoraState lora) {
  const auto [index, is_new] = indices_.emplace(name, all_.size());
  if (is_new && is_sealed_)
    throw std::logic_error(fmt::format("{} was not in the model's first trace", name));
  graph::BufferId buffer = role == Role::statistic ? statistics_ : parameters_;
  if (type.dtype != DType::f32 || role == Role::fixed) buffer = unaveraged_;
  if (lora.is_frozen) buffer = under_lora_;
  if (is_new) all_.push_back({name, role, initializer, storage_.add(buffer, type), false, std::move(lora)});
  const Tensor& tensor = all_[index->second];
  graph::require(tensor.variable.type == type, "{} is {}, but this input needs it to be {}", name,
                 to_string(tensor.shape()), to_string(type.shape));
  return tensor;
}

void Tensors::tie(const std::string& name, const Tensor& original) {
  if (!indices_.emplace(name, all_.size()).second) return;
  originals_[all_.size()] = indices_.at(original.name);
  all_.push_back({name, original.role, {}, original.variable, true, original.lora});
}

void Tensors::arrange(const std::vector<Strings>& units, graph::Sharding& sharding) {
  is_sealed_ = true;
  for (const graph::BufferId buffer : {parameters_, under_lora_}) {
    std::vector<std::vector<graph::Variable*>> variables(units.size());
    for (size_t unit = 0; unit < units.size(); ++unit) {
      for (const std::string& name : units[unit]) {
        graph::Variable& variable = all_[indices_.at(name)].variable;
        if (variable.buffer == buffer) variables[unit].push_back(&variable);
      }
    }
    sharding.arrange(buffer, variables);
  }
  for (const auto& [tied, original] : originals_) all_[tied].variable = all_[original].variable;
}

}  // namespace trainer::nn
