#include "models/transformers/vit.hpp"

namespace trainer::models {
namespace {

Network parse_vit(const config::Section& keys, const DefaultVocabulary& /*default_vocabulary*/) {
  return {VisionTransformer{
      .image = keys.get("image_size").height_and_width(1),
      .patch = keys.get("patch_size").height_and_width(1),
      .channels = keys.get("num_channels").integer(1),
      .width = keys.get("hidden_size").integer(1),
      .inner_width = keys.get("intermediate_size").integer(1),
      .blocks = keys.get("num_hidden_layers").integer(1, max_blocks),
      .heads = keys.get("num_attention_heads").integer(1),
      .activation = parse_hidden_activation(keys.get("hidden_act")),
      .dropout = keys.get("hidden_dropout_prob").number(config::below_one),
      .attention_dropout = keys.get("attention_probs_dropout_prob").number(config::below_one),
      .eps = keys.get("layer_norm_eps").number(config::positive),
      .deviation = keys.get("initializer_range").number(config::non_negative),
      .has_input_bias = keys.get("qkv_bias").boolean()}};
}

}  // namespace

Family vit_family() {
  return {.model_type = "vit",
          .kind = Family::Kind::vision,
          .class_prefix = "ViT",
          .base_model = "vit",
          .head_modules = {"classifier"},
          .lora_targets = "[query, value]",
          .loaded_names = {{"encoder.layer.", "layers."},
                           {"attention.query", "q_proj"},
                           {"attention.key", "k_proj"},
                           {"attention.value", "v_proj"},
                           {"attention.output.dense", "attention.o_proj"},
                           {"intermediate.dense", "mlp.fc1"},
                           {"output.dense", "mlp.fc2"}},
          .parse = parse_vit};
}

}  // namespace trainer::models
