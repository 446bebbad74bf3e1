#include "models/transformers/file_names.hpp"

#include <algorithm>

#include "base/contains.hpp"

namespace trainer::models {
namespace {

std::string with_modern_norm(std::string name) {
  for (const auto& [old, modern] :
       {std::pair<std::string, std::string>{"gamma", "weight"}, {"beta", "bias"}}) {
    if (name.ends_with("LayerNorm." + old)) name.replace(name.size() - old.size(), old.size(), modern);
  }
  return name;
}

void rename_as_model(const Family& family, formats::StoredTensors& tensors) {
  // A class without a head writes no prefix.
  const bool has_prefix = std::ranges::any_of(
      tensors, [&](const auto& entry) { return entry.first.starts_with(family.base_model + "."); });
  for (auto& [stored, tensor] : std::exchange(tensors, {})) {
    const std::string first = stored.substr(0, stored.find('.'));
    const bool is_head = first == output_layer_name || contains(family.head_modules, first);
    const std::string name =
        with_modern_norm(has_prefix || is_head ? stored : dotted(family.base_model, stored));
    const auto matches = [&](const std::string& glob) { return matches_glob(glob, name); };
    if (std::ranges::none_of(family.stale_buffers, matches)) tensors[name] = std::move(tensor);
  }
}

/// A file may hold either of two tied tensors, or both.
void complete_tie(formats::StoredTensors& tensors, const std::string& one, const std::string& other) {
  if (!tensors.contains(one) && tensors.contains(other)) {
    tensors[one] = tensors.at(other);
  } else if (!tensors.contains(other) && tensors.contains(one)) {
    tensors[other] = tensors.at(one);
  } else if (tensors.contains(one) &&
             (tensors.at(one).shape != tensors.at(other).shape ||
              tensors.at(one).read(DType::f32).data != tensors.at(other).read(DType::f32).data)) {
    refuse("config.json ties {} to {}, but they differ; add config: {{tie_word_embeddings: false}}", one,
           other);
  }
}

}  // namespace

nn::WeightsFile::Conventions file_conventions(const Family& family, bool ties_embedding) {
  const std::string output_weight = dotted(output_layer_name, "weight");
  nn::WeightsFile::Conventions conventions;
  conventions.rename = [&family, ties_embedding, output_weight](formats::StoredTensors& tensors) {
    rename_as_model(family, tensors);
    if (ties_embedding) complete_tie(tensors, output_weight, dotted(family.embedding, "weight"));
  };
  for (const std::string& module : family.head_modules) conventions.optional.push_back(module + ".*");
  conventions.optional.push_back(family.base_model + ".pooler.*");
  if (ties_embedding) conventions.spare.push_back(output_weight);
  return conventions;
}

}  // namespace trainer::models
