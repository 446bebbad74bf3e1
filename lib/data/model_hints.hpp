#pragma once

#include <functional>

#include "tokenizer/pretrained.hpp"

namespace trainer::data {

/// What the model tells the data's parsers, which gives them their defaults.
struct ModelHints {
  tokenizer::TokenizerPointer tokenizer;
  Strings inputs;  ///< The names that its layers look for.
  /// Set for one of our transformers, which also keeps padding and packed samples apart.
  std::optional<int64_t> max_positions;
  std::optional<bool> is_language_model;
  Strings classes;  ///< Those that a pretrained head has learned.
  /// The transforms, as YAML, of a split of images that names none.
  std::function<std::string()> image_transforms;
};

}  // namespace trainer::data
