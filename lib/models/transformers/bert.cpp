#include "models/transformers/bert.hpp"

namespace trainer::models {

Value Bert::embeddings(const Module& m, const nn::Tokens& tokens) const {
  Value x = m.embedding("word_embeddings", tokens.ids, vocabulary, width, padding_row);
  const Value places = m.position_embedding("position_embeddings", tokens, positions, width);
  x = x + m.embedding("token_type_embeddings", tokens.types, token_types, width) + places;
  return m.dropout(m.layer_norm("LayerNorm", x, eps), dropout);
}

Value Bert::block(const Module& m, Value x, const nn::Tokens& tokens) const {
  Value y =
      (m / "attention.self")
          .self_attention({"query", "key", "value"}, x, {heads, heads, false, attention_dropout}, tokens);
  y = m.dropout(m.linear("attention.output.dense", y, width), dropout);
  x = m.layer_norm("attention.output.LayerNorm", y + x, eps);
  y = m.dropout(m.feed_forward({"intermediate.dense", "output.dense"}, x, inner_width, activation), dropout);
  return m.layer_norm("output.LayerNorm", y + x, eps);
}

Value Bert::operator()(const nn::Scope& scope, const Values& inputs, const Head& head) const {
  const Module m(scope, deviation);
  const nn::Tokens tokens(scope, inputs);
  Value x = embeddings(m / "bert.embeddings", tokens);
  for (int64_t depth = 0; depth < blocks; ++depth)
    x = m.part(fmt::format("bert.encoder.layer.{}", depth), "block",
               [&](const Module& own) { return block(own, x, tokens); });
  x = unary(graph::Unary::Kind::tanh,
            m.linear("bert.pooler.dense", m.pool(x, tokens, Module::End::first), width));
  if (head.num_classes == 0) return x;
  return Module::as_class_logits(m.linear("classifier", m.dropout(x, head_dropout), *head.num_classes));
}

Value DistilBert::embeddings(const Module& m, const nn::Tokens& tokens) const {
  const Value words = m.embedding("word_embeddings", tokens.ids, vocabulary, width, padding_row);
  const Value x = words + m.position_embedding("position_embeddings", tokens, positions, width);
  return m.dropout(m.layer_norm("LayerNorm", x, eps), dropout);
}

Value DistilBert::block(const Module& m, Value x, const nn::Tokens& tokens) const {
  const Value y =
      (m / "attention")
          .self_attention({"q_lin", "k_lin", "v_lin"}, x, {heads, heads, false, attention_dropout}, tokens);
  x = m.layer_norm("sa_layer_norm", m.linear("attention.out_lin", y, width) + x, eps);
  const Value change =
      m.dropout(m.feed_forward({"ffn.lin1", "ffn.lin2"}, x, inner_width, activation), dropout);
  return m.layer_norm("output_layer_norm", change + x, eps);
}

Value DistilBert::operator()(const nn::Scope& scope, const Values& inputs, const Head& head) const {
  const Module m(scope, deviation);
  const nn::Tokens tokens(scope, inputs);
  Value x = embeddings(m / "distilbert.embeddings", tokens);
  for (int64_t depth = 0; depth < blocks; ++depth) {
    x = m.part(fmt::format("distilbert.transformer.layer.{}", depth), "block",
               [&](const Module& own) { return block(own, x, tokens); });
  }
  x = m.pool(x, tokens, Module::End::first);
  if (head.num_classes == 0) return x;
  x = unary(graph::Unary::Kind::relu, m.linear("pre_classifier", x, width));
  return Module::as_class_logits(m.linear("classifier", m.dropout(x, head_dropout), *head.num_classes));
}

}  // namespace trainer::models
