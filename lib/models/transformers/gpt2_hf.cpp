#include "models/transformers/gpt2.hpp"

namespace trainer::models {
namespace {

Network parse_gpt2(const config::Section& keys, const DefaultVocabulary& default_vocabulary) {
  Gpt2 model{.vocabulary = parse_vocabulary(keys, default_vocabulary, 50257),
             .positions = keys.get("n_positions").integer(1),
             .width = keys.get("n_embd").integer(1),
             .blocks = keys.get("n_layer").integer(1, max_blocks),
             .heads = keys.get("n_head").integer(1),
             .activation = parse_hidden_activation(keys.get("activation_function")),
             .residual_dropout = keys.get("resid_pdrop").number(config::below_one),
             .embedding_dropout = keys.get("embd_pdrop").number(config::below_one),
             .attention_dropout = keys.get("attn_pdrop").number(config::below_one),
             .eps = keys.get("layer_norm_epsilon").number(config::positive),
             .deviation = keys.get("initializer_range").number(config::non_negative),
             .scales_by_head_size = keys.get("scale_attn_weights").boolean(),
             .scales_by_depth = keys.get("scale_attn_by_inverse_layer_idx").boolean()};
  const auto inner = keys.find("n_inner");
  model.inner_width = inner ? inner->integer(1) : 4 * model.width;
  return {model, model.positions, keys.get("tie_word_embeddings").boolean()};
}

}  // namespace

Family gpt2_family() {
  return {.model_type = "gpt2",
          .kind = Family::Kind::decoder,
          .class_prefix = "GPT2",
          .base_model = "transformer",
          .head_modules = {"score"},
          .embedding = "transformer.wte",
          .lora_targets = "[c_attn]",
          .stale_buffers = {"*.attn.bias", "*.attn.masked_bias"},
          .fixed_keys = {{"add_cross_attention", "false"}},
          .parse = parse_gpt2};
}

}  // namespace trainer::models
