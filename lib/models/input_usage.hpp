#pragma once

#include <memory>

#include "data/usage.hpp"
#include "models/layer_table.hpp"
#include "nn/reference.hpp"

/// Follows the data's inputs through the config's layers. The data is opened by what this finds, so it cannot
/// wait for a trace, which needs the data's shapes.
namespace trainer::models {

/// What a layer reads and holds, as the config gives it.
struct Wiring {
  config::Place place;
  std::string name;
  std::string type;  ///< It may be empty if the layer shares another.
  std::vector<nn::Reference> inputs;
  std::optional<nn::Reference> shares;

  /// For an exported model or a transformer: the arguments of its `forward`, and how it reads each.
  std::vector<std::pair<std::string, InputKind>> arguments;
  bool needs_only_first_argument = false;

  // For a sequential.
  std::vector<std::shared_ptr<const Wiring>> children;
  std::optional<int64_t> repeat;
  std::optional<nn::Reference> output;
};

/// How the model reads each of the inputs with these names. Refuses a layer that has the name of an input.
std::vector<data::InputUsage> find_input_usage(const Wiring& model, const Strings& names);

/// Where the config has the layer that is applied at `path`.
config::Place find_place(const Wiring& model, const std::string& path);

}  // namespace trainer::models
