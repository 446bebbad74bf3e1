#include "models/transformers/bert.hpp"

namespace trainer::models {
namespace {

TextEncoder parse_text_encoder(const EncoderSizes& sizes, const config::Section& keys,
                               const DefaultVocabulary& default_vocabulary) {
  const int64_t vocabulary = parse_vocabulary(keys, default_vocabulary, 30522);
  return {sizes, vocabulary, keys.get("max_position_embeddings").integer(1),
          parse_padding_row(keys.get("pad_token_id"), vocabulary)};
}

Network parse_bert(const config::Section& keys, const DefaultVocabulary& default_vocabulary) {
  Bert model{parse_text_encoder(parse_encoder_sizes(keys), keys, default_vocabulary)};
  const auto head_dropout = keys.find("classifier_dropout");
  model.head_dropout = head_dropout ? head_dropout->number(config::below_one) : model.dropout;
  model.token_types = keys.get("type_vocab_size").integer(1);
  return {model, model.positions};
}

Network parse_distilbert(const config::Section& keys, const DefaultVocabulary& default_vocabulary) {
  const EncoderSizes sizes{.width = keys.get("dim").integer(1),
                           .inner_width = keys.get("hidden_dim").integer(1),
                           .blocks = keys.get("n_layers").integer(1, max_blocks),
                           .heads = keys.get("n_heads").integer(1),
                           .activation = parse_hidden_activation(keys.get("activation")),
                           .dropout = keys.get("dropout").number(config::below_one),
                           .attention_dropout = keys.get("attention_dropout").number(config::below_one),
                           .eps = 1e-12,
                           .deviation = keys.get("initializer_range").number(config::non_negative)};
  DistilBert model{parse_text_encoder(sizes, keys, default_vocabulary)};
  model.head_dropout = keys.get("seq_classif_dropout").number(config::below_one);
  return {model, model.positions};
}

}  // namespace

Family bert_family() {
  return {.model_type = "bert",
          .kind = Family::Kind::encoder,
          .class_prefix = "Bert",
          .base_model = "bert",
          .head_modules = {"classifier"},
          .lora_targets = "[query, value]",
          .stale_buffers = {"*.position_ids", "*.token_type_ids"},
          .fixed_keys = {{"is_decoder", "false"},
                         {"add_cross_attention", "false"},
                         {"position_embedding_type", "\"absolute\""}},
          .parse = parse_bert};
}

Family distilbert_family() {
  return {.model_type = "distilbert",
          .kind = Family::Kind::encoder,
          .class_prefix = "DistilBert",
          .base_model = "distilbert",
          .head_modules = {"pre_classifier", "classifier"},
          .lora_targets = "[q_lin, v_lin]",
          .stale_buffers = {"*.position_ids"},
          .fixed_keys = {{"sinusoidal_pos_embds", "false"}},
          .parse = parse_distilbert};
}

}  // namespace trainer::models
