#include "optim/layer_decay.hpp"

#include <algorithm>
#include <cmath>

namespace trainer::optim {
namespace {

bool is_index(const std::string& part) { return part.find_first_not_of("0123456789") == std::string::npos; }

bool names_head(const std::string& part) {
  return part.find("head") != std::string::npos || part == "classifier" || part == "fc_norm";
}

bool names_stem(const std::string& part) { return part == "stem" || part.find("embed") != std::string::npos; }

/// "layer2.1" for layer2.1.downsample.0.weight, and "stages.0.blocks.3" within a stage. Empty outside a
/// block.
std::string block_of(const Strings& parts) {
  // A leading index is a position in the config's `layers`, and the blocks lie within that layer.
  auto last = std::find_if(parts.begin() + 1, parts.end(), is_index);
  if (last == parts.end() || std::any_of(parts.begin(), last, names_head) ||
      std::any_of(parts.begin(), last, names_stem))
    return "";
  // A single module in a sequence, such as conv1.0 in a deep stem, is no block.
  if (parts.end() - last <= 2) return "";
  if (is_index(last[1])) {
    ++last;
  } else if ((last[1] == "blocks" || last[1] == "layers") && is_index(last[2])) {
    last += 2;
  }
  return join({parts.begin(), last + 1}, ".");
}

/// For each parameter, a name that it shares with the others of its layer.
Strings name_layers(const std::vector<Parameter>& parameters) {
  Strings layers;
  layers.reserve(parameters.size());
  for (const Parameter& parameter : parameters) layers.push_back(block_of(split(parameter.name, '.')));
  const auto end_of_blocks = static_cast<size_t>(
      std::find_if_not(layers.rbegin(), layers.rend(), std::mem_fn(&std::string::empty)).base() -
      layers.begin());
  for (size_t i = 0; i < layers.size(); ++i) {
    if (!layers[i].empty()) continue;
    const Parameter& parameter = parameters[i];
    // In a model without blocks each module is a layer. A norm belongs to the layer before it, unless it is
    // the head's.
    const bool follows = i < end_of_blocks ||
                         (parameter.is_norm && std::ranges::none_of(split(parameter.name, '.'), names_head));
    if (follows && i > 0) {
      layers[i] = layers[i - 1];
    } else if (end_of_blocks == 0) {
      layers[i] = parameter.name.substr(0, parameter.name.rfind('.')) + "/";
    } else {
      layers[i] = i < end_of_blocks ? "/stem" : "/head";
    }
  }
  return layers;
}

}  // namespace

void decay_by_layer(double decay, std::vector<Parameter>& parameters) {
  const Strings layers = name_layers(parameters);
  double above = 0;
  for (size_t i = parameters.size(); i-- > 0;) {
    // What a stage holds before its first block, such as a downsampling, counts as part of that block.
    if (i + 1 < layers.size() && layers[i + 1] != layers[i] && !layers[i + 1].starts_with(layers[i] + "."))
      ++above;
    parameters[i].settings.lr *= std::pow(decay, above);
  }
}

}  // namespace trainer::optim
