#include "models/transformers/vit.hpp"

namespace trainer::models {
namespace {

Network parse_vit(const config::Section& keys, const DefaultVocabulary& /*default_vocabulary*/) {
  return {VisionTransformer{parse_encoder_sizes(keys), keys.get("image_size").height_and_width(1),
                            keys.get("patch_size").height_and_width(1), keys.get("num_channels").integer(1),
                            keys.get("qkv_bias").boolean()}};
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
