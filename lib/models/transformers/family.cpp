#include "models/transformers/family.hpp"

#include <algorithm>

namespace trainer::models {

const std::vector<Family>& families() {
  static const std::vector<Family> all{gpt2_family(), llama_family(),      qwen2_family(), qwen3_family(),
                                       bert_family(), distilbert_family(), vit_family(),   resnet_family()};
  return all;
}

const Family* find_family(std::string_view model_type) {
  const auto found = std::ranges::find(families(), model_type, &Family::model_type);
  return found == families().end() ? nullptr : &*found;
}

Value decoder_head(const Module& m, Value x, const nn::Tokens& tokens, const Head& head, int64_t vocabulary,
                   const std::string& embedding) {
  if (!head.num_classes) return m.output_layer("lm_head", x, vocabulary, head.is_tied ? embedding : "");
  x = m.pool(x, tokens, Module::End::last);
  return head.num_classes == 0 ? x : Module::as_class_logits(m.linear("score", x, *head.num_classes, false));
}

graph::Unary parse_hidden_activation(const config::Value& value) {
  using Kind = graph::Unary::Kind;
  constexpr auto activations = std::to_array<config::Option<Kind>>({{"gelu", Kind::gelu},
                                                                    {"gelu_new", Kind::gelu_tanh},
                                                                    {"gelu_pytorch_tanh", Kind::gelu_tanh},
                                                                    {"relu", Kind::relu},
                                                                    {"silu", Kind::silu},
                                                                    {"swish", Kind::silu}});
  return {value.choice(activations).value};
}

EncoderSizes parse_encoder_sizes(const config::Section& keys) {
  return {.width = keys.get("hidden_size").integer(1),
          .inner_width = keys.get("intermediate_size").integer(1),
          .blocks = keys.get("num_hidden_layers").integer(1, max_blocks),
          .heads = keys.get("num_attention_heads").integer(1),
          .activation = parse_hidden_activation(keys.get("hidden_act")),
          .dropout = keys.get("hidden_dropout_prob").number(config::below_one),
          .attention_dropout = keys.get("attention_probs_dropout_prob").number(config::below_one),
          .eps = keys.get("layer_norm_eps").number(config::positive),
          .deviation = keys.get("initializer_range").number(config::non_negative)};
}

int64_t parse_vocabulary(const config::Section& keys, const DefaultVocabulary& default_vocabulary,
                         int64_t usual) {
  constexpr int64_t max_size = 1 << 24;
  const int64_t fallback = keys.has("vocab_size") ? usual : default_vocabulary().value_or(usual);
  return keys.get_or("vocab_size", std::to_string(fallback)).integer(1, max_size);
}

int64_t parse_padding_row(const std::optional<config::Value>& pad_token_id, int64_t vocabulary) {
  return pad_token_id ? (pad_token_id->integer(-vocabulary, vocabulary - 1) + vocabulary) % vocabulary : -1;
}

}  // namespace trainer::models
