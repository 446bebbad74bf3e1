#include "tokenizer/added_tokens.hpp"

#include <utf8proc.h>

#include <utility>

#include "base/unicode.hpp"

namespace trainer::tokenizer {
namespace {

uint64_t edge_of(uint32_t node, unsigned char byte) { return uint64_t{node} << 8 | byte; }

bool is_word_character(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(character));
  const bool is_joiner = character == U'\u200C' || character == U'\u200D';
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
         category == UTF8PROC_CATEGORY_PC || is_joiner;
}

bool stands_alone(std::string_view text, size_t begin, size_t end) {
  return (begin == 0 || !is_word_character(unicode::previous(text, begin))) &&
         (end == text.size() || !is_word_character(unicode::next(text, end)));
}

}  // namespace

void AddedTokenFinder::add(std::string_view spelling, const AddedToken& token) {
  if (spelling.empty()) return;
  uint32_t node = 0;
  for (const char byte : spelling)
    node = edges_.try_emplace(edge_of(node, byte), edges_.size() + 1).first->second;
  ends_.try_emplace(node, token);
  first_bytes_.set(static_cast<unsigned char>(spelling[0]));
}

std::pair<const AddedToken*, size_t> AddedTokenFinder::longest_at(std::string_view text, size_t at) const {
  std::pair<const AddedToken*, size_t> longest{};
  for (uint32_t node = 0; at < text.size();) {
    const auto edge = edges_.find(edge_of(node, text[at++]));
    if (edge == edges_.end()) break;
    node = edge->second;
    if (const auto end = ends_.find(node); end != ends_.end()) longest = {&end->second, at};
  }
  return longest;
}

void AddedTokenFinder::split(Piece piece, Tokens& tokens,
                             const std::function<void(Piece)>& encode_rest) const {
  const std::string_view text = piece.bytes;
  size_t done = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (!first_bytes_[static_cast<unsigned char>(text[at])]) continue;
    const auto [token, end] = longest_at(text, at);
    if (token == nullptr) continue;
    const size_t start = std::exchange(at, end - 1);
    if (token->is_single_word && !stands_alone(text, start, end)) continue;
    const size_t rest = start <= done        ? 0
                        : token->strips_left ? unicode::skip_space_back(text.substr(done), start - done)
                                             : start - done;
    if (rest > 0) encode_rest(piece.part(done, done + rest));
    tokens.push_back(Token::of(token->id, piece.part(start, end)));
    done = token->strips_right ? unicode::skip_space(text, std::max(done, end)) : end;
  }
  if (done < text.size()) encode_rest(piece.from(done));
}

}  // namespace trainer::tokenizer
