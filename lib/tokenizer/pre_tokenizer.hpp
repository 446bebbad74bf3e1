#pragma once

#include "tokenizer/pattern.hpp"
#include "tokenizer/text.hpp"

namespace trainer::tokenizer {

/// Cuts a text into words, which no token crosses.
class PreTokenizer {
 public:
  using Sink = std::function<void(Piece word)>;
  /// Neither the piece nor the words are ever empty.
  using Step = std::function<void(Piece piece, const Sink& sink)>;

  explicit PreTokenizer(const Json& json);

  void split(Piece piece, const Sink& sink) const { split_from(0, piece, sink); }

 private:
  void split_from(size_t step, Piece piece, const Sink& sink) const;

  std::vector<Step> steps_;
};

/// Whether a Metaspace puts its mark before `always` every piece, the `first` one, or `never`.
std::string prepend_scheme_of(const Json& metaspace);

}  // namespace trainer::tokenizer
