#include "data/text/token_samples.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "formats/scalar.hpp"

namespace trainer::data {
namespace {

class Windows : public TokenSamples {
 public:
  Windows(std::vector<TokenStream> streams, int64_t length) : streams_(std::move(streams)), length_(length) {
    for (const TokenStream& stream : streams_)
      firsts_.push_back(firsts_.back() + ceil_div(std::max<int64_t>(stream.size() - 1, 0), length));
  }

  int64_t size() const override { return firsts_.back(); }

  int64_t length(int64_t index) const override {
    const auto [stream, first] = find(index);
    return std::min(length_, stream->size() - 1 - first);
  }

  TokenSample read(int64_t index) const override {
    const auto [stream, first] = find(index);
    std::vector<int64_t> ids(length(index) + 1);
    formats::decode({.bytes = stream->width}, &stream->bytes.view[first * stream->width], std::ssize(ids), 1,
                    ids.data());
    return {{ids.begin(), ids.end() - 1}, std::vector<int64_t>(ids.size() - 1), {ids.begin() + 1, ids.end()}};
  }

  std::string locate(int64_t index) const override {
    const auto [stream, first] = find(index);
    return fmt::format("{}, tokens {} to {}", stream->name, first, first + length(index));
  }

 private:
  /// A window's stream, and its first token there.
  std::pair<const TokenStream*, int64_t> find(int64_t index) const {
    const auto first = std::ranges::upper_bound(firsts_, index) - 1;
    return {&streams_[first - firsts_.begin()], (index - *first) * length_};
  }

  std::vector<TokenStream> streams_;
  int64_t length_;
  std::vector<int64_t> firsts_{0};  ///< Each stream's first window, and then the number of windows.
};

class CorpusRows : public TokenSamples {
 public:
  CorpusRows(Corpus corpus, std::vector<Path> files) : corpus_(std::move(corpus)), files_(std::move(files)) {}

  int64_t size() const override { return std::ssize(corpus_.rows()); }
  int64_t length(int64_t index) const override { return std::ssize(corpus_.tokens_of(index)); }

  TokenSample read(int64_t index) const override {
    TokenSample sample;
    for (const uint32_t token : corpus_.tokens_of(index)) {
      const int64_t id = token & stored_token::id_bits;
      if (!sample.ids.empty())
        sample.next.push_back((token & stored_token::is_target) != 0 ? id : TokenSample::no_target);
      sample.ids.push_back(id);
      sample.types.push_back((token & stored_token::is_second_type) != 0 ? 1 : 0);
    }
    sample.next.push_back(TokenSample::no_target);
    return sample;
  }

  std::string locate(int64_t index) const override {
    const Corpus::Row& row = corpus_.rows()[index];
    return fmt::format("{}:{}", files_.at(row.file).string(), row.line);
  }

 private:
  Corpus corpus_;
  std::vector<Path> files_;
};

}  // namespace

std::shared_ptr<const TokenSamples> cut_into_windows(std::vector<TokenStream> streams, int64_t length) {
  return std::make_shared<const Windows>(std::move(streams), length);
}

std::shared_ptr<const TokenSamples> samples_of(const Corpus& corpus, const std::vector<Path>& files,
                                               int64_t length) {
  if (!corpus.summary().is_stream) return std::make_shared<const CorpusRows>(corpus, files);
  const Bytes tokens{corpus.bytes().view.substr(0, corpus.tokens().size_bytes()), corpus.bytes().owner};
  const std::string name =
      files.size() == 1 ? files[0].string() : files[0].string() + " and the files after it";
  return cut_into_windows({{name, tokens, sizeof(uint32_t)}}, length);
}

}  // namespace trainer::data
