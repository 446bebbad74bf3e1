#include "models/transformers/llama.hpp"

namespace trainer::models {

Value Llama::self_attention(const Module& m, Value x, const nn::Tokens& tokens) const {
  const auto project = [&](const std::string& letter, int64_t heads) {
    const Value y =
        Module::split_heads(m.linear(letter + "_proj", x, heads * head_size, has_input_bias), heads);
    return normalizes_heads && letter != "v" ? m.rms_norm(letter + "_norm", y, eps) : y;
  };
  const Value queries = project("q", attention.heads);
  const Value keys = project("k", attention.key_heads);
  const Value values = project("v", attention.key_heads);
  return m.linear("o_proj", m.attend(attention, queries, keys, values, tokens), width, has_output_bias);
}

Value Llama::mlp(const Module& m, Value x) const {
  const Value gate = emit(activation, {m.linear("gate_proj", x, inner_width, has_mlp_bias)});
  return m.linear("down_proj", gate * m.linear("up_proj", x, inner_width, has_mlp_bias), width, has_mlp_bias);
}

Value Llama::hidden_states(const Module& m, const nn::Tokens& tokens) const {
  Value x = m.embedding("embed_tokens", tokens.ids, vocabulary, width, padding_row);
  for (int64_t depth = 0; depth < blocks; ++depth) {
    x = m.part(fmt::format("layers.{}", depth), "block", [&](const Module& block) {
      const Value y =
          x + self_attention(block / "self_attn", block.rms_norm("input_layernorm", x, eps), tokens);
      return y + mlp(block / "mlp", block.rms_norm("post_attention_layernorm", y, eps));
    });
  }
  return m.rms_norm("norm", x, eps);
}

Value Llama::operator()(const nn::Scope& scope, const Values& inputs, const Head& head) const {
  graph::require(head_size > 0 && head_size % 2 == 0,
                 "its heads have {} values, but rotary embeddings need an even number", head_size);
  const Module m(scope, deviation);
  nn::Tokens tokens(scope, inputs);
  tokens.rotate_by(frequencies);
  return decoder_head(m, hidden_states(m / "model", tokens), tokens, head, vocabulary, "model.embed_tokens");
}

}  // namespace trainer::models
