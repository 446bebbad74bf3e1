#include <cmath>
#include <numbers>

#include "models/transformers/llama.hpp"

namespace trainer::models {
namespace {

/// Llama 3 slows the long waves, keeps the short ones, and blends those between.
void scale_as_llama3(const config::Section& keys, std::vector<float>& frequencies) {
  const double factor = keys.require("factor").number(config::positive);
  const double low = keys.require("low_freq_factor").number(config::positive);
  const double high = keys.require("high_freq_factor").number({.low = low, .excludes_low = true});
  const auto context = static_cast<double>(keys.require("original_max_position_embeddings").integer(1));
  for (float& frequency : frequencies) {
    const double turns = context * frequency / (2 * std::numbers::pi);
    const double kept = std::clamp((turns - low) / (high - low), 0.0, 1.0);
    frequency = static_cast<float>(frequency * (kept + (1 - kept) / factor));
  }
}

std::vector<float> parse_frequencies(const config::Section& keys, int64_t head_size) {
  const auto newer = keys.find("rope_parameters");
  const auto older = keys.find("rope_scaling");
  const auto rope = older || newer ? std::optional((older ? older : newer)->section()) : std::nullopt;
  const auto own_base = rope ? rope->find("rope_theta") : std::nullopt;
  const double base = keys.get("rope_theta").number(config::positive);
  const auto theta = static_cast<float>(own_base ? own_base->number(config::positive) : base);
  // In fp32, as Transformers has them. A rounding here grows with the position.
  std::vector<float> frequencies;
  for (int64_t i = 0; i < head_size; i += 2)
    frequencies.push_back(1 / std::pow(theta, static_cast<float>(i) / static_cast<float>(head_size)));
  if (!rope) return frequencies;
  if (rope->has("partial_rotary_factor") && rope->require("partial_rotary_factor").number() != 1)
    rope->require("partial_rotary_factor").refuse("only 1 is supported");
  const config::Value named =
      rope->has("type") && !rope->has("rope_type") ? rope->require("type") : rope->get("rope_type");
  const Strings types{"default", "linear", "llama3"};
  const std::string& type = types[named.choice(types)];
  if (type == "llama3") scale_as_llama3(*rope, frequencies);
  if (type == "linear") {
    const auto factor = static_cast<float>(rope->require("factor").number(config::positive));
    for (float& frequency : frequencies) frequency /= factor;
  }
  return frequencies;
}

Llama parse_shared_keys(const config::Section& keys, int64_t vocabulary) {
  Llama model{.vocabulary = vocabulary,
              .width = keys.get("hidden_size").integer(1),
              .inner_width = keys.get("intermediate_size").integer(1),
              .blocks = keys.get("num_hidden_layers").integer(1, max_blocks),
              .attention = {.heads = keys.get("num_attention_heads").integer(1),
                            .is_causal = true,
                            .dropout = keys.get("attention_dropout").number(config::below_one)},
              .activation = parse_hidden_activation(keys.get("hidden_act")),
              .eps = keys.get("rms_norm_eps").number(config::positive),
              .deviation = keys.get("initializer_range").number(config::non_negative),
              .padding_row = parse_padding_row(keys.find("pad_token_id"), vocabulary)};
  model.attention.key_heads =
      keys.get_or("num_key_value_heads", std::to_string(model.attention.heads)).integer(1);
  const auto head_size = keys.find("head_dim");
  model.head_size = head_size ? head_size->integer(1) : model.width / model.attention.heads;
  return model;
}

Network finish_llama(Llama model, const config::Section& keys) {
  model.frequencies = parse_frequencies(keys, std::min(model.head_size, graph::Attention::max_head_size + 2));
  return {std::move(model), keys.get("max_position_embeddings").integer(1),
          keys.get("tie_word_embeddings").boolean()};
}

Network parse_llama(const config::Section& keys, const DefaultVocabulary& default_vocabulary) {
  Llama model = parse_shared_keys(keys, parse_vocabulary(keys, default_vocabulary, 32000));
  model.has_input_bias = model.has_output_bias = keys.get("attention_bias").boolean();
  model.has_mlp_bias = keys.get("mlp_bias").boolean();
  return finish_llama(std::move(model), keys);
}

constexpr int64_t qwen_vocabulary = 151936;

Network parse_qwen2(const config::Section& keys, const DefaultVocabulary& default_vocabulary) {
  Llama model = parse_shared_keys(keys, parse_vocabulary(keys, default_vocabulary, qwen_vocabulary));
  model.has_input_bias = true;
  return finish_llama(std::move(model), keys);
}

Network parse_qwen3(const config::Section& keys, const DefaultVocabulary& default_vocabulary) {
  keys.get("head_dim");
  Llama model = parse_shared_keys(keys, parse_vocabulary(keys, default_vocabulary, qwen_vocabulary));
  model.has_input_bias = model.has_output_bias = keys.get("attention_bias").boolean();
  model.normalizes_heads = true;
  return finish_llama(std::move(model), keys);
}

Family like_llama(std::string model_type, std::string class_prefix, decltype(Family::parse) parse) {
  return {.model_type = std::move(model_type),
          .kind = Family::Kind::decoder,
          .class_prefix = std::move(class_prefix),
          .base_model = "model",
          .head_modules = {"score"},
          .embedding = "model.embed_tokens",
          .lora_targets = "[q_proj, v_proj]",
          .stale_buffers = {"*.rotary_emb.inv_freq"},
          .fixed_keys = {{"use_sliding_window", "false"},
                         {"layer_types", "\"full_attention\""},
                         {"partial_rotary_factor", "1"},
                         {"rope_interleaved", "false"},
                         {"is_causal", "true"}},
          .parse = parse};
}

}  // namespace

Family llama_family() { return like_llama("llama", "Llama", parse_llama); }

Family qwen2_family() { return like_llama("qwen2", "Qwen2", parse_qwen2); }

Family qwen3_family() { return like_llama("qwen3", "Qwen3", parse_qwen3); }

}  // namespace trainer::models
