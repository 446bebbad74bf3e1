#include "tokenizer/tokenizer.hpp"

#include "tokenizer/added_tokens.hpp"
#include "tokenizer/decoder.hpp"
#include "tokenizer/models.hpp"
#include "tokenizer/normalizer.hpp"
#include "tokenizer/post_processor.hpp"
#include "tokenizer/pre_tokenizer.hpp"

namespace trainer::tokenizer {
namespace {

using formats::member;

/// Early files do not name the type.
const Json& vocabulary_of_supported(const Json& model) {
  const char* by_keys = model.contains("merges")                     ? "BPE"
                        : model.contains("max_input_chars_per_word") ? "WordPiece"
                        : model.at("vocab").is_array()               ? "Unigram"
                                                                     : "WordLevel";
  const auto type = formats::member_or<std::string>(model, "type", by_keys);
  if (type != "BPE" && type != "WordPiece")
    refuse("the model {} is not supported; BPE and WordPiece are", type);
  return model.at("vocab");
}

/// How many tokens of each of two texts are kept in `room`.
std::pair<size_t, size_t> share_room(size_t first, size_t second, size_t room) {
  if (first + second <= room) return {first, second};
  const size_t shorter = std::min({first, second, room / 2});
  return first > second ? std::pair(room - shorter, shorter) : std::pair(shorter, room - shorter);
}

}  // namespace

struct Tokenizer::Parts {
  explicit Parts(const Json& json)
      : vocabulary(vocabulary_of_supported(json.at("model"))),
        model((json.at("model").contains("merges") ? byte_pair_encoding : word_piece)(json.at("model"),
                                                                                      vocabulary)),
        normalizer(member(json, "normalizer")),
        pre_tokenizer(member(json, "pre_tokenizer")),
        post_processor(member(json, "post_processor")),
        decoder(member(json, "decoder")),
        start_tokens(post_processor.start_tokens()),
        size(vocabulary.end()) {
    if (member(json, "added_tokens").is_null()) return;
    // As in the package, a new token gets the next id, whatever the file says.
    auto next = static_cast<Id>(vocabulary.count());
    for (const Json& token : formats::list_of(json.at("added_tokens"))) {
      const std::string content = token.at("content");
      if (content.size() > Vocabulary::max_token_bytes)
        refuse("a token is over the limit of {} bytes", Vocabulary::max_token_bytes);
      if (content.empty() || added_ids.contains(content)) continue;
      const Id id = vocabulary.find(content).value_or(next);
      next = std::max(next, id + 1);
      add({content, id, token.at("special"), token.at("single_word"), token.at("lstrip"), token.at("rstrip")},
          token.at("normalized"));
    }
  }

  void add(const AddedToken& token, bool is_normalized) {
    added_ids[token.content] = token.id;
    added[token.id] = token;
    size = std::max(size, token.id + 1);
    if (!is_normalized) return in_raw_text.add(token.content, token);
    Text storage;
    // The package decodes it in that spelling too.
    std::string& spelling = added[token.id].content;
    spelling = normalizer.apply(Text(token.content).piece(), storage).bytes;
    in_normalized_text.add(spelling, token);
  }

  Vocabulary vocabulary;
  Model model;
  Normalizer normalizer;
  PreTokenizer pre_tokenizer;
  PostProcessor post_processor;
  Decoder decoder;
  std::vector<Id> start_tokens;
  Id size;
  std::unordered_map<std::string, Id> added_ids;
  std::unordered_map<Id, AddedToken> added;
  AddedTokenFinder in_raw_text;
  AddedTokenFinder in_normalized_text;
};

Tokenizer::Tokenizer(std::string_view json)
    : parts_(std::make_shared<const Parts>(formats::parse_json(json))) {}

int64_t Tokenizer::size() const { return parts_->size; }

std::optional<Id> Tokenizer::id_of(const std::string& token) const {
  return parts_->added_ids.contains(token) ? parts_->added_ids.at(token) : parts_->vocabulary.find(token);
}

std::string Tokenizer::token_of(Id id) const {
  return parts_->added.contains(id) ? parts_->added.at(id).content
                                    : std::string(parts_->vocabulary.token_of(id));
}

bool Tokenizer::is_special(Id id) const {
  return parts_->added.contains(id) && parts_->added.at(id).is_special;
}

const std::vector<Id>& Tokenizer::start_tokens() const { return parts_->start_tokens; }

Tokens Tokenizer::tokenize(std::string_view text) const {
  Tokens tokens;
  const PreTokenizer::Sink encode_word = [&](Piece word) { parts_->model(word, tokens); };
  const auto encode_normalized = [&](Piece piece) { parts_->pre_tokenizer.split(piece, encode_word); };
  parts_->in_raw_text.split(Text(text).piece(), tokens, [&](Piece piece) {
    Text storage;
    parts_->in_normalized_text.split(parts_->normalizer.apply(piece, storage), tokens, encode_normalized);
  });
  return tokens;
}

Encoding Tokenizer::encode(std::string_view text, std::optional<std::string_view> pair,
                           size_t max_length) const {
  using Kind = PostProcessor::Part::Kind;
  const auto& parts = parts_->post_processor.parts(pair.has_value());
  const size_t special = std::ranges::count(parts, Kind::special, &PostProcessor::Part::kind);
  if (special >= max_length)
    refuse("max_length leaves no room beside the tokenizer's {} special tokens", special);
  const Tokens first = tokenize(text);
  const Tokens second = tokenize(pair.value_or(""));
  const auto [from_first, from_second] = share_room(first.size(), second.size(), max_length - special);
  Encoding encoding{.was_cut = from_first + from_second < first.size() + second.size()};
  for (const PostProcessor::Part& part : parts) {
    if (part.kind == Kind::special) {
      encoding.ids.push_back(part.id);
    } else {
      const auto kept = part.kind == Kind::first_text ? std::span(first).first(from_first)
                                                      : std::span(second).first(from_second);
      for (const Token& token : kept) encoding.ids.push_back(token.id);
    }
    encoding.is_second_type.resize(encoding.ids.size(), part.is_second_type);
  }
  if (encoding.ids.size() > max_length) refuse("a post_processor that repeats the text is not supported");
  return encoding;
}

std::string Tokenizer::decode(std::span<const Id> ids) const {
  Strings tokens;
  for (const Id id : ids) {
    if (std::string token = token_of(id); !token.empty() && !is_special(id))
      tokens.push_back(std::move(token));
  }
  return parts_->decoder.decode(std::move(tokens));
}

}  // namespace trainer::tokenizer
