#include "nn/functional.hpp"

#include <algorithm>

namespace trainer::nn {
namespace {

using graph::require;

/// Casts the two factors of a product. The fp32 weights stay the masters, and get fp32 gradients.
Values factors(const Scope& scope, Value x, Value weights) {
  const DType dtype = dtype_of(scope.precision());
  return {cast(x, dtype), cast(weights, dtype)};
}

Value checked_bias(Value bias, int64_t outputs) {
  require(bias.shape() == Shape{outputs}, "its bias is {}, but it has {} outputs", to_string(bias.shape()),
          outputs);
  return cast(bias, DType::f32);
}

bool allows_tf32(const Scope& scope) { return scope.precision() == graph::Precision::tf32; }

/// Whether a weight that is broadcast to `x` has an element for each of the last `width` of x. That of a
/// group norm does not.
bool spans_row(const Shape& weight, const Shape& x, int64_t width) {
  const auto first = std::ranges::find_if(weight, [](int64_t size) { return size != 1; });
  return element_count(weight) == width && weight.size() <= x.size() &&
         std::equal(first, weight.end(), x.end() - (weight.end() - first));
}

}  // namespace

Value product(const Scope& scope, Value a, Value b) {
  return emit(graph::MatMul{.tf32 = allows_tf32(scope)}, factors(scope, a, b));
}

Value apply_linear(const Scope& scope, Value x, Value weight, std::optional<Value> bias, bool is_transposed) {
  Shape shape = x.shape();
  require(!shape.empty() && weight.type().rank() == 2, "cannot apply a weight of {} to {}",
          to_string(weight.shape()), to_string(shape));
  const Value rows = graph::reshape(x, {element_count({shape.begin(), shape.end() - 1}), shape.back()});
  shape.back() = weight.shape()[is_transposed ? 1 : 0];
  Values operands = factors(scope, rows, weight);
  if (bias) operands.push_back(checked_bias(*bias, shape.back()));
  return graph::reshape(
      emit(graph::MatMul{.transpose_b = !is_transposed, .tf32 = allows_tf32(scope)}, operands), shape);
}

Value apply_conv(const Scope& scope, graph::Conv op, Value x, Value filters, std::optional<Value> bias) {
  op.tf32 = allows_tf32(scope);
  Values operands = factors(scope, x, filters);
  if (bias) operands.push_back(checked_bias(*bias, filters.shape()[0]));
  return emit(op, operands);
}

// A transposed convolution is the input gradient of the convolution that would map its output to its input.
Value apply_conv_transpose(const Scope& scope, graph::Conv op, graph::Extent output_padding, Value x,
                           Value filters, std::optional<Value> bias) {
  require(x.shape()[1] == filters.shape()[0], "filters of {} do not fit an input of {}",
          to_string(filters.shape()), to_string(x.shape()));
  op.tf32 = allows_tf32(scope);
  const graph::Window& window = op.window;
  Shape output{x.shape()[0], filters.shape()[1] * op.groups};
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t size = graph::image_size(x.shape())[axis];
    output.push_back((size - 1) * window.stride[axis] - 2 * window.padding[axis] + window.reach(axis) +
                     output_padding[axis]);
    require(size > 0 && output.back() > 0, "its padding leaves nothing of its input, {}",
            to_string(x.shape()));
    require(output_padding[axis] < window.stride[axis], "its output_padding must be smaller than its stride");
  }
  const Value y = emit(graph::ConvInputGrad{op, output}, factors(scope, x, filters));
  return bias ? cast(y + graph::reshape(checked_bias(*bias, output[1]), {1, output[1], 1, 1}), y.type().dtype)
              : y;
}

Value average_to(Value x, graph::Extent size) {
  graph::require_image(x.type());
  const auto [height, width] = graph::image_size(x.shape());
  require(height > 0 && width > 0, "its input, {}, is empty", to_string(x.shape()));
  if (height % size[0] != 0 || width % size[1] != 0)
    return emit(graph::Upsample{size, graph::Upsample::Mode::area}, {x});
  graph::Window window{.size = {height / size[0], width / size[1]}};
  if (size != graph::Extent{1, 1}) window.stride = window.size;
  return emit(graph::AvgPool{window}, {x});
}

Value apply_batch_norm(const Scope& scope, const BatchNormOptions& options, Value x, Value weight, Value bias,
                       const std::optional<RunningStatistics>& running) {
  Trace& trace = scope.trace();
  const auto eps = static_cast<float>(options.eps);
  if (running && (!options.training || is_frozen_norm(trace.mode.frozen, running->prefix))) {
    const Value stored = emit(graph::StoredStatistics{}, {trace.graph.load(running->variables[0]),
                                                          trace.graph.load(running->variables[1])});
    return emit(graph::BatchNorm{eps}, {x, stored, weight, bias});
  }
  const Values moments = trace.graph.add(graph::Moments{}, {x});
  const Value statistics = trace.mode.sync_batch_norm
                               ? emit(graph::BatchStatistics{}, {emit(graph::AllReduce{}, {moments[0]})})
                               : moments[1];
  if (running) {
    Trace::Norm& norm =
        trace.norms.try_emplace(running->prefix, Trace::Norm{options.momentum, running->variables})
            .first->second;
    norm.needs_two_samples |= element_count(without_batch(x.shape())) == x.shape()[1];
    norm.statistics.push_back(statistics);
  }
  return emit(graph::BatchNorm{eps, trace.mode.sync_batch_norm}, {x, statistics, weight, bias});
}

Value apply_layer_norm(const graph::LayerNorm& op, Value x, const Shape& rows, std::optional<Value> weight,
                       std::optional<Value> bias) {
  if (weight && spans_row(weight->shape(), x.shape(), rows.back())) {
    Values operands{graph::reshape(x, rows)};
    for (const std::optional<Value>& vector : {weight, bias}) {
      if (vector) operands.push_back(graph::reshape(cast(*vector, DType::f32), {rows.back()}));
    }
    return graph::reshape(emit(op, operands), x.shape());
  }
  Value y = graph::reshape(emit(op, {graph::reshape(cast(x, DType::f32), rows)}), x.shape());
  if (weight) y = y * *weight;
  if (bias) y = y + *bias;
  return cast(y, x.type().dtype);
}

Value random_drop(const Scope& scope, Value x, double p) {
  Trace& trace = scope.trace();
  const graph::Dropout op{static_cast<float>(p), trace.mode.seed, trace.dropout_streams++};
  return scope.is_training() && p > 0
             ? emit(op, {to_floating(x), trace.graph.load(trace.mode.dropout_position)})
             : x;
}

Value drop_in_row_major(const Scope& scope, Value x, double p) {
  const Shape& shape = x.shape();
  const Value flat = graph::reshape(x, {shape.at(0), element_count(without_batch(shape))});
  const Value dropped = random_drop(scope, flat, p);
  return dropped.id() == flat.id() ? x : graph::reshape(dropped, shape);
}

Value random_uniform(const Scope& scope, int64_t samples, int64_t per_sample) {
  Trace& trace = scope.trace();
  const graph::Uniform op{samples, per_sample, trace.mode.seed, trace.dropout_streams++};
  return emit(op, {trace.graph.load(trace.mode.dropout_position)});
}

}  // namespace trainer::nn
