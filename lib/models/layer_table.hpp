#pragma once

#include "config/reader.hpp"
#include "nn/trace.hpp"

namespace trainer::models {

/// The names that a layer's `type` can have, apart from `sequential`, `exported` and Transformers' models.
Strings layer_types();

/// How a type of layer reads its input. That decides how the data's arrays reach it.
enum class InputKind {
  any,     ///< It keeps the shape, and so leaves the choice to the layers after it.
  flat,    ///< It gives the same result with a channel axis as without.
  image,   ///< An array of NxHxW is grey images.
  tensor,  ///< An array keeps its shape.
  ids,     ///< The same, and integers stay integers.
  none     ///< It reads nothing.
};

InputKind input_kind(const std::string& type);
/// Whether it only rearranges its input, so that ids can pass through it to an embedding.
bool keeps_integers(const std::string& type);
/// Whether it holds 2-d convolutions.
bool is_convolutional(const std::string& type);

/// Reads the keys of one of those types.
nn::Layer parse_typed_layer(const std::string& type, const config::Section& keys);

}  // namespace trainer::models
