#pragma once

#include <memory>
#include <set>

#include "config/reader.hpp"
#include "nn/trace.hpp"

namespace trainer::tokenizer {
class Pattern;
}

/// Low-rank adaptation, with PEFT's keys, names and initial values.
namespace trainer::nn {

/// A layer's `lora`, and its `dtype`.
class Lora {
 public:
  /// What a kind of model adds to the config's keys.
  struct Conventions {
    std::string default_targets = "all-linear";  ///< As YAML.
    Strings heads;                               ///< Modules that are always trained whole.
    std::string output_layer;                    ///< `all-linear` leaves it out.
  };

  Lora(const config::Section& keys, bool stores_bf16, Conventions conventions);

  int64_t rank() const { return rank_; }
  double alpha() const { return alpha_; }
  double dropout() const { return dropout_; }
  bool is_rank_stabilized() const { return is_rank_stabilized_; }
  float scale() const;
  bool stores_bf16() const { return stores_bf16_; }
  /// As the config names them, and then the heads.
  Strings modules_to_save() const;

  // These take names within the layer that has the key.
  bool targets(const std::string& module, Adapter::Kind kind) const;
  /// Whether a tensor, or a module, lies in one of the `modules_to_save`.
  bool saves(const std::string& name) const;
  /// Refuses a name that matched none of the modules that could be adapted, or none of the tensors.
  void check_matches(const Strings& modules, const Strings& tensors) const;

 private:
  struct Name {
    std::string text;
    config::Place place;
  };

  bool is_named_by(const Name& target, const std::string& module) const;

  int64_t rank_;
  double alpha_;
  double dropout_;
  bool is_rank_stabilized_;
  bool stores_bf16_;
  Conventions conventions_;
  std::vector<Name> targets_;
  std::shared_ptr<const tokenizer::Pattern> pattern_;  ///< If the only target is a regular expression.
  std::vector<Name> saved_;
};

/// The layer with its tensors frozen, and adapters on the modules that `lora` names.
Layer with_lora(Layer layer, std::shared_ptr<const Lora> lora);

// These apply the weight of `module`, which is a name within the scope, and its adapter if it has one.

/// With `is_transposed` the weight is inputs x outputs, as GPT-2 stores it.
Value adapted_linear(const Scope& scope, const std::string& module, Value x, Value weight,
                     std::optional<Value> bias, bool is_transposed = false);
Value adapted_embedding(const Scope& scope, const graph::Embedding& op, Value table, Value ids);
/// As one product with no bias, which a language model's loss can take over.
Value adapted_output_layer(const Scope& scope, Value x, Value weight);

/// Adds each adapter's product to its module's weight, and removes the adapter's tensors.
void merge_adapters(formats::NamedTensors& tensors, const std::vector<Adapter>& adapters);

}  // namespace trainer::nn
