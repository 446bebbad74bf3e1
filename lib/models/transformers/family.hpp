#pragma once

#include "config/reader.hpp"
#include "nn/transformer.hpp"

/// Models as Hugging Face's Transformers defines them. Each architecture has a file, and beside it one that
/// ends in _hf, with its keys of config.json and the rest that Transformers calls by name.
namespace trainer::models {

using graph::Value;
using graph::Values;
using nn::Module;

/// What follows a model's last hidden states.
struct Head {
  /// Nothing for a language model. 0 gives the pooled features.
  std::optional<int64_t> num_classes;
  bool is_tied = false;  ///< Whether a language model's output layer is its embedding.
};

/// An architecture with its sizes.
struct Network {
  std::function<Value(const nn::Scope& scope, const Values& inputs, const Head& head)> apply;
  int64_t max_positions = 0;  ///< For text.
  bool ties_embedding = false;
};

/// What the blocks of BERT, DistilBERT and ViT have in common.
struct EncoderSizes {
  int64_t width = 0;
  int64_t inner_width = 0;
  int64_t blocks = 0;
  int64_t heads = 0;
  graph::Unary activation;
  double dropout = 0;
  double attention_dropout = 0;
  double eps = 0;
  double deviation = 0;
};

/// The tokenizer's size, if there is a tokenizer.
using DefaultVocabulary = std::function<std::optional<int64_t>()>;

struct Family {
  enum class Kind { decoder, encoder, vision };

  std::string model_type;
  Kind kind;
  std::string class_prefix;  ///< As in GPT2ForSequenceClassification.
  std::string base_model;    ///< The module that holds all but the head.
  Strings head_modules;      ///< Of a classifier.
  std::string embedding;     ///< The module that a language model's output layer can be tied to.
  std::string lora_targets;  ///< PEFT's default, as YAML.
  Strings stale_buffers;     ///< Globs of tensors in old files that are no weights.
  /// Keys of config.json that would change the result, each with the only value that is supported, as JSON.
  std::vector<std::pair<std::string, std::string>> fixed_keys;
  /// Parts of names in its files, with those that Transformers gives the loaded modules. PEFT goes by these.
  std::vector<std::pair<std::string, std::string>> loaded_names;
  Network (*parse)(const config::Section& keys, const DefaultVocabulary& default_vocabulary);
};

Family gpt2_family();
Family llama_family();
Family qwen2_family();
Family qwen3_family();
Family bert_family();
Family distilbert_family();
Family vit_family();
Family resnet_family();

const std::vector<Family>& families();
/// Null for another type.
const Family* find_family(std::string_view model_type);

/// The logits of the next tokens, or of each sample's class.
Value decoder_head(const Module& m, Value x, const nn::Tokens& tokens, const Head& head, int64_t vocabulary,
                   const std::string& embedding);

// What the families' parsers share.

inline constexpr int64_t max_blocks = 1000;

graph::Unary parse_hidden_activation(const config::Value& value);
/// From the keys as BERT names them.
EncoderSizes parse_encoder_sizes(const config::Section& keys);
/// `usual` is the default of Transformers' class.
int64_t parse_vocabulary(const config::Section& keys, const DefaultVocabulary& default_vocabulary,
                         int64_t usual);
/// The row of the embedding that gets no gradient; -1 for none.
int64_t parse_padding_row(const std::optional<config::Value>& pad_token_id, int64_t vocabulary);

}  // namespace trainer::models
