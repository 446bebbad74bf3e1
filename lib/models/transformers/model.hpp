#pragma once

#include "models/transformers/family.hpp"
#include "nn/lora.hpp"
#include "tokenizer/pretrained.hpp"

namespace trainer::models {

/// A layer of `type: pretrained`, or of one of the families from scratch.
class TransformersModel {
 public:
  /// `tokenizer` is the config's own, or null.
  TransformersModel(const std::string& type, const config::Section& keys,
                    tokenizer::TokenizerPointer tokenizer);

  const Family& family() const { return *family_; }
  bool reads_text() const { return family_->kind != Family::Kind::vision; }
  bool is_language_model() const { return !num_classes_; }
  const std::optional<int64_t>& num_classes() const { return num_classes_; }
  int64_t max_positions() const { return network_.max_positions; }
  /// The config's, or else the folder's. Null if there is neither.
  const tokenizer::TokenizerPointer& tokenizer() const { return tokenizer_; }
  /// The folder's preprocessor_config.json; empty if it has none.
  const std::string& preprocessing() const { return preprocessing_; }
  /// The folder, unless the model starts from scratch.
  const std::optional<nn::WeightsFile>& weights() const { return weights_; }
  /// The text of its config.json, with the changes that the config makes.
  const std::string& config_json() const { return config_json_; }
  /// Whether that names the classes of this very head.
  bool has_own_labels() const { return has_own_labels_; }
  /// Those names, in the order of its outputs. Empty if it has none.
  const Strings& class_names() const { return class_names_; }
  bool has_overrides() const { return has_overrides_; }

  /// Whether the output layer is the embedding. Training one of them whole under LoRA parts them, as in PEFT.
  bool is_tied(const nn::Lora* lora) const;
  nn::Lora::Conventions lora_conventions() const;
  nn::Layer as_layer(const std::string& type) const;

 private:
  void parse_pretrained(const config::Section& keys);

  const Family* family_;
  tokenizer::TokenizerPointer tokenizer_;
  std::optional<int64_t> num_classes_;
  Network network_;
  std::string config_json_;
  std::string preprocessing_;
  std::optional<nn::WeightsFile> weights_;
  Strings class_names_;
  bool has_own_labels_ = false;
  bool has_overrides_ = false;
};

}  // namespace trainer::models
