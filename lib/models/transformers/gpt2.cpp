#include "models/transformers/gpt2.hpp"

#include <cmath>

namespace trainer::models {

// These start smaller in a deeper model, since the residual stream sums two of them for each block.
Value Gpt2::project_to_residual(const Module& m, Value x) const {
  const Module smaller = m.with_deviation(deviation / std::sqrt(2 * static_cast<double>(blocks)));
  return m.dropout(smaller.transposed_linear("c_proj", x, width), residual_dropout);
}

Value Gpt2::attention(const Module& m, Value x, const nn::Tokens& tokens, int64_t depth) const {
  const Value fused = m.transposed_linear("c_attn", x, 3 * width);
  Values parts;
  for (int64_t i = 0; i < 3; ++i)
    parts.push_back(Module::split_heads(emit(graph::Slice{2, i * width, width}, {fused}), heads));
  const double head_size = scales_by_head_size ? static_cast<double>(parts[0].shape()[3]) : 1;
  const double scale = 1 / std::sqrt(head_size) / (scales_by_depth ? static_cast<double>(depth + 1) : 1);
  return project_to_residual(
      m, m.attend({heads, heads, true, attention_dropout, scale}, parts[0], parts[1], parts[2], tokens));
}

Value Gpt2::mlp(const Module& m, Value x) const {
  return project_to_residual(m, emit(activation, {m.transposed_linear("c_fc", x, inner_width)}));
}

Value Gpt2::hidden_states(const Module& m, const nn::Tokens& tokens) const {
  Value x = m.embedding("wte", tokens.ids, vocabulary, width);
  x = m.dropout(x + m.position_embedding("wpe", tokens, positions, width), embedding_dropout);
  for (int64_t depth = 0; depth < blocks; ++depth) {
    x = m.part(fmt::format("h.{}", depth), "block", [&](const Module& block) {
      const Value y = x + attention(block / "attn", block.layer_norm("ln_1", x, eps), tokens, depth);
      return y + mlp(block / "mlp", block.layer_norm("ln_2", y, eps));
    });
  }
  return m.layer_norm("ln_f", x, eps);
}

Value Gpt2::operator()(const nn::Scope& scope, const Values& inputs, const Head& head) const {
  const Module m(scope, deviation);
  const nn::Tokens tokens(scope, inputs);
  return decoder_head(m, hidden_states(m / "transformer", tokens), tokens, head, vocabulary,
                      "transformer.wte");
}

}  // namespace trainer::models
