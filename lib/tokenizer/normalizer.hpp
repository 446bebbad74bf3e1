#pragma once

#include "tokenizer/pattern.hpp"
#include "tokenizer/text.hpp"

namespace trainer::tokenizer {

class Normalizer {
 public:
  using Step = std::function<void(Piece piece, Text& result)>;

  explicit Normalizer(const Json& json);

  /// The result may lie in `storage`.
  Piece apply(Piece piece, Text& storage) const;

 private:
  std::vector<Step> steps_;
};

}  // namespace trainer::tokenizer
