#pragma once

#include "nn/trace.hpp"

/// What layers compute, on tensors that the caller gives, as in torch.nn.functional. Products cast their
/// factors to the scope's precision.
namespace trainer::nn {

/// Of two matrices, or of two equal batches of them.
Value product(const Scope& scope, Value a, Value b);
/// The weight is outputs x inputs, unless it `is_transposed`.
Value apply_linear(const Scope& scope, Value x, Value weight, std::optional<Value> bias,
                   bool is_transposed = false);
Value apply_conv(const Scope& scope, graph::Conv op, Value x, Value filters, std::optional<Value> bias);
Value apply_conv_transpose(const Scope& scope, graph::Conv op, graph::Extent output_padding, Value x,
                           Value filters, std::optional<Value> bias);
/// Adaptive average pooling.
Value average_to(Value x, graph::Extent size);

struct RunningStatistics {
  std::string prefix;                      ///< Of the batch norm's tensors.
  std::vector<graph::Variable> variables;  ///< Mean, variance, batches tracked.
};

struct BatchNormOptions {
  double eps = 0;
  double momentum = 0;
  bool training = false;
};

/// Without running statistics it uses the batch's, in evaluation too.
Value apply_batch_norm(const Scope& scope, const BatchNormOptions& options, Value x, Value weight, Value bias,
                       const std::optional<RunningStatistics>& running);

/// Normalises the last axis of `x` once it is reshaped to `rows`. The weight and the bias broadcast against
/// `x` itself. All of it is done in fp32.
Value apply_layer_norm(const graph::LayerNorm& op, Value x, const Shape& rows, std::optional<Value> weight,
                       std::optional<Value> bias);

/// Dropout, if the trace is for training. Each call has a random stream of its own.
Value random_drop(const Scope& scope, Value x, double p);
/// The same, with the mask drawn in row-major order, which saves a sequence two copies.
Value drop_in_row_major(const Scope& scope, Value x, double p);
/// Numbers in [0, 1), from a stream of their own. Only a trace for training can draw them.
Value random_uniform(const Scope& scope, int64_t samples, int64_t per_sample);

}  // namespace trainer::nn
