#pragma once

#include "nn/functional.hpp"
#include "nn/layers.hpp"

/// The parts that transformers are built of. Hidden states are N x L x width.
namespace trainer::nn {

/// The keys and values of the tokens so far, while a model generates.
class KeyValueCache {
 public:
  KeyValueCache(graph::Storage& storage, int64_t tokens)
      : capacity(tokens), storage_(storage), buffer_(storage.add_buffer("key-value cache")) {}

  /// Adds the variable on first use. `like` is the type of one step's keys or values.
  graph::Variable of(const std::string& name, TensorType like);

  const int64_t capacity;
  graph::Variable offset;  ///< How many tokens it holds, as i64.

 private:
  graph::Storage& storage_;
  graph::BufferId buffer_;
  std::map<std::string, graph::Variable> variables_;
};

/// Which tokens belong together, and where each stands. The tensors are N x L.
struct Sequences {
  Value segments;  ///< The samples of a row count from 1. Padding is 0.
  Value positions;
  std::optional<std::pair<Value, Value>> rotation;  ///< The cosines and sines of rotary embeddings.

  /// Rows that are each one whole sample.
  static Sequences whole(graph::Graph& graph, int64_t rows, int64_t length);
  /// The frequencies are in radians for each position.
  void rotate_by(const std::vector<float>& frequencies);
};

/// The ids that a layer is given, and what the data says about them by name.
struct Tokens : Sequences {
  Tokens(const Scope& scope, const Values& inputs);

  Value ids;
  Value types;
};

struct AttentionOptions {
  int64_t heads = 1;
  int64_t key_heads = 1;
  bool is_causal = false;
  double dropout = 0;
  std::optional<double> scale;  ///< By default one over the root of the head's size.
};

/// A place in a transformer. Its tensors start as Transformers starts them: matrices normal, and biases zero.
class Module {
 public:
  Module(Scope scope, double deviation)
      : scope_(std::move(scope)), deviation_(static_cast<float>(deviation)) {}

  const Scope& scope() const { return scope_; }
  Module operator/(const std::string& name) const { return {scope_ / name, deviation_}; }
  Module with_deviation(double deviation) const { return {scope_, deviation}; }

  /// Builds a part under `name`, which the dry run and `inputs` can then name.
  Value part(const std::string& name, const std::string& type,
             const std::function<Value(const Module&)>& build) const;

  Value parameter(const std::string& name, const TensorType& type) const;
  Value linear(const std::string& name, Value x, int64_t outputs, bool has_bias = true) const;
  /// GPT-2's Conv1D: a linear layer whose weight is inputs x outputs.
  Value transposed_linear(const std::string& name, Value x, int64_t outputs) const;
  Value embedding(const std::string& name, Value ids, int64_t rows, int64_t width,
                  int64_t padding_idx = -1) const;
  Value position_embedding(const std::string& name, const Sequences& sequences, int64_t rows,
                           int64_t width) const;
  /// A language model's logits. With `tied_to`, its weight is that of the embedding of that name.
  Value output_layer(const std::string& name, Value x, int64_t vocabulary, const std::string& tied_to) const;
  Value layer_norm(const std::string& name, Value x, double eps) const;
  Value rms_norm(const std::string& name, Value x, double eps) const;
  Value dropout(Value x, double p) const { return drop_in_row_major(scope_, x, p); }

  /// N x L x heads x size.
  static Value split_heads(Value x, int64_t heads);
  /// On tensors whose heads are split. The result has them joined again.
  Value attend(const AttentionOptions& options, Value queries, Value keys, Value values,
               const Sequences& sequences) const;
  /// With a linear layer each for the queries, keys and values.
  Value self_attention(const std::array<std::string, 3>& names, Value x, const AttentionOptions& options,
                       const Sequences& sequences, bool has_bias = true) const;
  Value feed_forward(const std::array<std::string, 2>& names, Value x, int64_t width,
                     graph::Unary activation) const;

  enum class End { first, last };
  /// The state at that end of each sample: N x width, or N x samples x width if rows are packed.
  Value pool(Value x, const Sequences& sequences, End end) const;
  /// Puts the classes of packed rows on axis 1, where losses expect them.
  static Value as_class_logits(Value x);

 private:
  Value projection(const std::string& name, Value x, int64_t outputs, bool has_bias,
                   bool is_transposed) const;

  Scope scope_;
  float deviation_;
};

}  // namespace trainer::nn
