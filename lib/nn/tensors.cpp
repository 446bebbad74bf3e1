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
  const graph::BufferId floats = role == Role::statistic ? statistics_ : parameters_;
  const bool is_averaged = type.dtype == DType::f32 && role != Role::fixed && !lora.is_frozen;
  if (is_new)
    all_.push_back({name, role, initializer, storage_.add(is_averaged ? floats : unaveraged_, type), false,
                    std::move(lora)});
  const Tensor& tensor = all_[index->second];
  graph::require(tensor.variable.type == type, "{} is {}, but this input needs it to be {}", name,
                 to_string(tensor.shape()), to_string(type.shape));
  return tensor;
}

void Tensors::tie(const std::string& name, const Tensor& original) {
  if (indices_.emplace(name, all_.size()).second)
    all_.push_back({name, original.role, {}, original.variable, true, original.lora});
}

}  // namespace trainer::nn
