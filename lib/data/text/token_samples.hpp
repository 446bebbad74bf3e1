#pragma once

#include "data/text/corpus.hpp"

namespace trainer::data {

struct TokenSample {
  static constexpr int64_t no_target = -1;

  std::vector<int64_t> ids;
  std::vector<int64_t> types;
  std::vector<int64_t> next;  ///< For each token, the one that it must predict.
};

/// Samples that are sequences of tokens. They can be read from any thread.
class TokenSamples {
 public:
  virtual ~TokenSamples() = default;

  virtual int64_t size() const = 0;
  virtual int64_t length(int64_t index) const = 0;
  virtual TokenSample read(int64_t index) const = 0;
  virtual std::string locate(int64_t index) const = 0;
};

/// Token ids one after another, as little-endian integers of two or four bytes.
struct TokenStream {
  std::string name;
  Bytes bytes;
  size_t width = 0;

  int64_t size() const { return static_cast<int64_t>(bytes.view.size() / width); }
};

/// Cuts each stream into samples of `length` tokens. The last token of a sample predicts the first of the
/// next.
std::shared_ptr<const TokenSamples> cut_into_windows(std::vector<TokenStream> streams, int64_t length);
/// The rows of a corpus that was made from `files`, or its windows if it is a stream.
std::shared_ptr<const TokenSamples> samples_of(const Corpus& corpus, const std::vector<Path>& files,
                                               int64_t length);

}  // namespace trainer::data
