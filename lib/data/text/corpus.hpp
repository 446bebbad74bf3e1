#pragma once

#include <set>
#include <span>

#include "data/text/encoder.hpp"

namespace trainer::data {

/// Text files, tokenised. Its bytes are the tokens, then the rows, then a summary in JSON, then the size of
/// each of those three.
class Corpus {
 public:
  struct Row {
    uint64_t end = 0;  ///< Its tokens start where those of the row before it end.
    uint64_t line = 0;
    uint32_t file = 0;
    uint32_t label = 0;
  };

  struct Summary {
    bool is_stream = false;  ///< It is documents, joined, and has no rows.
    bool has_chats = false;
    int64_t cut = 0;
    int64_t dropped = 0;
    Strings labels;  ///< Empty for a language model.
    std::set<std::string> unread_fields;
  };

  /// How to tokenise some files.
  struct Recipe {
    std::vector<Path> files;
    TextEncoder encoder;
    bool looks_for_label = false;  ///< Then the first row decides whether the encoder classifies.

    /// A digest of all that the corpus depends on.
    std::string key() const;
  };

  /// From the cache, into which it is first tokenised if it is not there.
  static Corpus cached(const Recipe& recipe, const std::string& key);
  static Corpus in_memory(const Recipe& recipe);

  const Summary& summary() const { return summary_; }
  const Bytes& bytes() const { return bytes_; }
  std::span<const uint32_t> tokens() const { return tokens_; }
  std::span<const Row> rows() const { return rows_; }
  std::span<const uint32_t> tokens_of(int64_t row) const;

 private:
  /// Nothing if the bytes are damaged.
  static std::optional<Corpus> parse(Bytes bytes);

  Bytes bytes_;
  std::span<const uint32_t> tokens_;
  std::span<const Row> rows_;
  Summary summary_;
};

}  // namespace trainer::data
