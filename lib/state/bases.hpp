#pragma once

#include <functional>
#include <map>
#include <optional>

#include "nn/tensors.hpp"

namespace trainer::state {

/// How a checkpoint names a pretrained model that it does not hold.
struct BaseRecord {
  std::string path;
  /// Of the tensors that the model takes from it, so sharding them anew changes nothing.
  std::string digest;
};

/// By the prefix of the layer.
using Bases = std::map<std::string, BaseRecord>;

/// Calls `take` for each tensor that has a base. Refuses a base whose digest differs from the one in
/// `recorded`.
Bases read_bases(const nn::Tensors& tensors, const Bases& recorded,
                 const std::function<void(const nn::Tensor&, HostTensor)>& take);

std::string to_json(const Bases& bases);
/// Nothing if the text is not what `to_json` writes.
std::optional<Bases> parse_bases(std::string_view json);

}  // namespace trainer::state
