#pragma once

#include "nn/trace.hpp"

/// The layers that hold no others, with the meanings, tensor names and initial values of torch.nn's. An axis
/// counts the batch as 0, and a negative one counts from the end.
namespace trainer::nn {

// layers/linear.cpp

struct ConvOptions {
  int64_t out_channels = 0;
  graph::Window window;  ///< In one dimension, its height is 1.
  int64_t groups = 1;
  bool bias = true;
  bool kaiming_normal = false;  ///< torchvision's initialisation, by fan-out, in place of torch.nn's.
};

/// A square window, padded so that stride 1 keeps an image's size.
graph::Window centred_window(int64_t size, int64_t stride, int64_t dilation = 1);

Layer conv1d(const ConvOptions& options);
Layer conv2d(const ConvOptions& options);
Layer conv_transpose2d(const ConvOptions& options, graph::Extent output_padding);
Layer linear(int64_t out_features, bool bias = true);
/// A `padding_idx` of -1 is none.
Layer embedding(int64_t num_embeddings, int64_t embedding_dim, int64_t padding_idx, float deviation = 1);
/// A trained tensor of one sample's `shape`, repeated for each sample of the batch.
Layer parameter(const Shape& shape, Initializer initializer);

// layers/norm.cpp

/// Which parameters follow a normalisation.
enum class Affine { none, weight, weight_and_bias };

Layer batch_norm(double eps = 1e-5, double momentum = 0.1);
Layer layer_norm(double eps, Affine affine);
Layer rms_norm(double eps, Affine affine);
Layer group_norm(int64_t groups, double eps, Affine affine);
/// Without `dim`, over the channels of an image and over the last axis of anything smaller.
Layer softmax(std::optional<int64_t> dim);

// layers/pool.cpp

Layer max_pool1d(const graph::Window& window);
Layer max_pool2d(const graph::Window& window);
Layer avg_pool2d(const graph::Window& window);
Layer global_avg_pool();
Layer adaptive_avg_pool2d(graph::Extent size);
/// Without a factor in `op`, it takes its size from a second input.
Layer upsample(const graph::Upsample& op);
Layer mean(const std::vector<int64_t>& dims, bool keepdim);

// layers/elementwise.cpp

Layer activation(std::string type, graph::Unary op);
/// x * factor + offset, in fp32, since it gives a regression the units of its target.
Layer scale_and_shift(float factor, float offset);
Layer relu();
Layer dropout(double p);
/// Stochastic depth: dropout of whole samples.
Layer drop_path(double p);
Layer combine(std::string type, graph::Binary::Kind kind);

// layers/shape.cpp. Integers stay integers through these; all other layers but `embedding` turn them into
// floats.

Layer flatten();
/// `sample` may hold one -1.
Layer reshape(const Shape& sample);
Layer permute(const std::vector<int64_t>& dims);
Layer concat(int64_t dim = 1);

}  // namespace trainer::nn
