#pragma once

#include "run/resolved_config.hpp"

namespace trainer::commands {

/// A checkpoint's model on the host, in fp32.
class ExportedTensors {
 public:
  ExportedTensors(const state::Checkpoint& checkpoint, const Settings& settings, bool averaged);

  const std::vector<nn::Adapter>& adapters() const { return adapters_; }

  /// All that the model loads, with any adapters apart.
  formats::NamedTensors whole() &&;
  /// The state dict of the model without LoRA.
  formats::NamedTensors merged() &&;
  /// The adapters, and the modules that were trained whole.
  formats::NamedTensors trained() &&;

 private:
  const state::Checkpoint& checkpoint_;
  const Settings& settings_;
  formats::NamedTensors values_;
  // These two are filled only under LoRA.
  graph::Storage storage_;
  nn::Tensors declared_{storage_};
  std::vector<nn::Adapter> adapters_;
};

}  // namespace trainer::commands
