#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "tokenizer/models.hpp"

namespace trainer::tokenizer {
namespace {

class BytePairEncoding {
 public:
  BytePairEncoding(const formats::Json& json, const Vocabulary& vocabulary)
      : vocabulary_(vocabulary),
        prefix_(formats::member_or<std::string>(json, "continuing_subword_prefix", "")),
        suffix_(formats::member_or<std::string>(json, "end_of_word_suffix", "")),
        fuses_unknown_(formats::member_or(json, "fuse_unk", false)),
        takes_whole_words_(formats::member_or(json, "ignore_merges", false)) {
    if (formats::member_or(json, "dropout", 0.0) != 0) refuse("dropout in BPE is not supported");
    if (!formats::member(json, "unk_token").is_null()) unknown_ = json.at("unk_token").get<std::string>();
    if (formats::member_or(json, "byte_fallback", false)) {
      for (size_t byte = 0; byte < byte_ids_.size(); ++byte)
        byte_ids_[byte] = vocabulary.find(fmt::format("<0x{:02X}>", byte));
    }
    merges_.reserve(json.at("merges").size());
    uint32_t rank = 0;
    for (const formats::Json& merge : formats::list_of(json.at("merges"))) add_merge(merge, rank++);
  }

  void operator()(Piece word, Tokens& tokens) const {
    if (const auto id = takes_whole_words_ ? vocabulary_.find(word.bytes) : std::nullopt)
      return tokens.push_back(Token::of(*id, word));
    const size_t first = tokens.size();
    add_characters(word, tokens);
    if (tokens.size() - first > 1 && !merges_.empty()) merge_all(tokens, first);
  }

 private:
  static constexpr Id merged_away = UINT32_MAX;

  struct Merge {
    uint32_t rank;
    Id result;
  };

  /// A pair that could merge, by the position of its left token.
  struct Candidate {
    uint32_t rank;
    uint32_t position;
    Id result;

    auto operator<=>(const Candidate&) const = default;
  };

  struct Links {
    uint32_t previous;
    uint32_t next;
  };

  static uint64_t key_of(Id left, Id right) { return uint64_t{left} << 32 | right; }

  // Older files write a merge as one string, with a space in it.
  void add_merge(const formats::Json& merge, uint32_t rank) {
    const Strings pair = merge.is_string() ? split(merge.get<std::string>(), ' ') : merge.get<Strings>();
    if (pair.size() != 2 || pair[1].size() < prefix_.size())
      refuse("merge {} is not a pair of tokens", rank + 1);
    merges_[key_of(vocabulary_.at(pair[0]), vocabulary_.at(pair[1]))] = {
        rank, vocabulary_.at(pair[0] + pair[1].substr(prefix_.size()))};
  }

  /// A character that has no token, no tokens for its bytes and no unknown token is left out.
  void add_characters(Piece word, Tokens& tokens) const {
    std::optional<Token> unknown;
    const auto flush_unknown = [&] {
      if (unknown) tokens.push_back(*std::exchange(unknown, std::nullopt));
    };
    std::string marked;
    for (size_t at = 0; at < word.size();) {
      const size_t begin = at;
      unicode::next(word.bytes, at);
      const Piece character = word.part(begin, at);
      marked.assign(begin > 0 ? prefix_ : "")
          .append(character.bytes)
          .append(at == word.size() ? suffix_ : "");
      if (const auto id = vocabulary_.find(marked)) {
        flush_unknown();
        tokens.push_back(Token::of(*id, character));
      } else if (std::ranges::all_of(marked,
                                     [this](unsigned char byte) { return byte_ids_[byte].has_value(); })) {
        for (const unsigned char byte : marked) tokens.push_back(Token::of(*byte_ids_[byte], character));
      } else if (unknown && fuses_unknown_) {
        unknown->last = Token::of(0, character).last;
      } else if (unknown_) {
        flush_unknown();
        unknown = Token::of(vocabulary_.at(*unknown_), character);
      }
    }
    flush_unknown();
  }

  /// Merges the tokens from `first` on, the pair of the lowest rank first. A heap keeps that fast for a word
  /// of any length.
  void merge_all(Tokens& tokens, size_t first) const {
    thread_local std::vector<Links> links;
    thread_local std::vector<Candidate> heap;
    Token* const symbols = &tokens[first];
    const auto count = static_cast<uint32_t>(tokens.size() - first);
    links.resize(count);
    heap.clear();
    const auto merge_at = [&](uint32_t left) -> const Merge* {
      if (left >= count || links[left].next >= count) return nullptr;
      const auto found = merges_.find(key_of(symbols[left].id, symbols[links[left].next].id));
      return found == merges_.end() ? nullptr : &found->second;
    };
    const auto offer = [&](uint32_t left) {
      const Merge* merge = merge_at(left);
      if (merge == nullptr) return;
      heap.push_back({merge->rank, left, merge->result});
      std::ranges::push_heap(heap, std::greater());
    };
    for (uint32_t i = 0; i < count; ++i) {
      links[i] = {i - 1, i + 1};
      offer(i);
    }
    while (!heap.empty()) {
      std::ranges::pop_heap(heap, std::greater());
      const auto [rank, left, result] = heap.back();
      heap.pop_back();
      // Either token may have merged with another since.
      if (const Merge* merge = merge_at(left); merge == nullptr || merge->result != result) continue;
      const uint32_t right = links[left].next;
      symbols[left] = {result, symbols[left].first, symbols[right].last};
      symbols[right].id = merged_away;
      links[left].next = links[right].next;
      if (links[left].next < count) links[links[left].next].previous = left;
      offer(links[left].previous);
      offer(left);
    }
    const Token* end =
        std::remove_if(symbols, symbols + count, [](Token token) { return token.id == merged_away; });
    tokens.resize(end - tokens.data());
  }

  const Vocabulary& vocabulary_;
  std::string prefix_;
  std::string suffix_;
  bool fuses_unknown_;
  bool takes_whole_words_;
  std::optional<std::string> unknown_;
  std::array<std::optional<Id>, 256> byte_ids_;
  std::unordered_map<uint64_t, Merge> merges_;
};

}  // namespace

Model byte_pair_encoding(const formats::Json& json, const Vocabulary& vocabulary) {
  return BytePairEncoding(json, vocabulary);
}

}  // namespace trainer::tokenizer
