#include "data/batch.hpp"

#include <fmt/format.h>

namespace trainer::data {

TensorType TensorSpec::batched(int64_t size) const {
  const TensorType type{with_batch(size, shape), dtype};
  return shape.size() >= 3 && !holds_ids() ? type.channels_last() : type;
}

Strings names_of(const TensorSpecs& tensors) {
  Strings names;
  for (const TensorSpec& tensor : tensors) names.push_back(tensor.name);
  return names;
}

std::string describe(const TensorSpecs& tensors) {
  if (tensors.size() == 1) return to_string(tensors[0].shape);
  Strings parts;
  for (const TensorSpec& tensor : tensors)
    parts.push_back(fmt::format("{} {}", tensor.name, to_string(tensor.shape)));
  return join(parts, " and ");
}

size_t BatchSpec::sample_bytes() const {
  size_t bytes = 0;
  for (const TensorSpecs* tensors : {&inputs, &targets}) {
    for (const TensorSpec& tensor : *tensors) bytes += element_count(tensor.shape) * size_of(tensor.dtype);
  }
  return bytes;
}

void Batch::resize(const BatchSpec& like, int64_t samples) {
  spec = like;
  spec.size = samples;
  placements.resize(samples);
  inputs.resize(spec.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].type = spec.inputs[i].batched(samples);
    inputs[i].data.resize(inputs[i].type.bytes());
  }
  targets.resize(spec.targets.size());
  for (size_t i = 0; i < targets.size(); ++i)
    targets[i].values.resize(samples * element_count(spec.targets[i].shape));
}

}  // namespace trainer::data
