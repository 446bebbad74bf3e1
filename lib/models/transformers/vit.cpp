#include "models/transformers/vit.hpp"

namespace trainer::models {

Value VisionTransformer::patches(const Module& m, Value images) const {
  const Value filters =
      m.parameter("weight", TensorType{{width, channels, patch[0], patch[1]}}.channels_last());
  const Value bias = m.scope().parameter("bias", nn::Role::bias, {{width}}, {});
  const Value y = nn::apply_conv(m.scope(), {{patch, patch}}, images, filters, bias);
  return graph::reshape(graph::permute(y, {0, 2, 3, 1}), {y.shape()[0], y.shape()[2] * y.shape()[3], width});
}

Value VisionTransformer::embeddings(const Module& m, Value images) const {
  const Shape wanted{channels, image[0], image[1]};
  graph::require(without_batch(images.shape()) == wanted, "it takes images of {}, but gets {}",
                 to_string(wanted), to_string(without_batch(images.shape())));
  const Value class_token = m.parameter("cls_token", {{1, 1, width}});
  const Value x = m.part("patch_embeddings.projection", "conv2d",
                         [&](const Module& own) { return patches(own, images); });
  const Value tokens = graph::concat({expand(class_token, {x.shape()[0], 1, width}), x}, 1);
  const Value places = m.parameter("position_embeddings", {{1, tokens.shape()[1], width}});
  return m.dropout(cast(tokens, DType::f32) + places, dropout);
}

Value VisionTransformer::block(const Module& m, Value x, const nn::Sequences& sequences) const {
  Value y = (m / "attention.attention")
                .self_attention({"query", "key", "value"}, m.layer_norm("layernorm_before", x, eps),
                                {heads, heads, false, attention_dropout}, sequences, has_input_bias);
  x = x + m.dropout(m.linear("attention.output.dense", y, width), dropout);
  y = m.feed_forward({"intermediate.dense", "output.dense"}, m.layer_norm("layernorm_after", x, eps),
                     inner_width, activation);
  return x + m.dropout(y, dropout);
}

Value VisionTransformer::operator()(const nn::Scope& scope, const Values& inputs, const Head& head) const {
  const Module m(scope, deviation);
  Value x = embeddings(m / "vit.embeddings", to_floating(nn::only_input(inputs)));
  const nn::Sequences sequences = nn::Sequences::whole(x.graph(), x.shape()[0], x.shape()[1]);
  for (int64_t depth = 0; depth < blocks; ++depth)
    x = m.part(fmt::format("vit.encoder.layer.{}", depth), "block",
               [&](const Module& own) { return block(own, x, sequences); });
  x = m.pool(m.layer_norm("vit.layernorm", x, eps), sequences, Module::End::first);
  return head.num_classes == 0 ? x : m.linear("classifier", x, *head.num_classes);
}

}  // namespace trainer::models
