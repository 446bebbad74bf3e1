#include "tokenizer/pre_tokenizer.hpp"

#include <map>

#include "tokenizer/byte_level.hpp"

namespace trainer::tokenizer {
namespace {

using Sink = PreTokenizer::Sink;
using Splitter = PreTokenizer::Step;

constexpr const char* punctuation = R"([\p{P}!-/:-@\[-`{-~])";

/// What becomes of a delimiter.
enum class Behavior { removed, isolated, merged_with_previous, merged_with_next, contiguous };

Behavior parse_behavior(const std::string& name) {
  static const std::map<std::string, Behavior> behaviors{
      {"Removed", Behavior::removed},
      {"Isolated", Behavior::isolated},
      {"MergedWithPrevious", Behavior::merged_with_previous},
      {"MergedWithNext", Behavior::merged_with_next},
      {"Contiguous", Behavior::contiguous}};
  if (!behaviors.contains(name)) refuse("the behavior {} is not supported", name);
  return behaviors.at(name);
}

bool stay_together(Behavior behavior, bool first_is_delimiter, bool second_is_delimiter) {
  if (behavior == Behavior::contiguous) return first_is_delimiter == second_is_delimiter;
  if (behavior == Behavior::merged_with_previous) return !first_is_delimiter && second_is_delimiter;
  return behavior == Behavior::merged_with_next && first_is_delimiter && !second_is_delimiter;
}

/// The delimiters are the matches, or with `inverts` all that lies between them.
Splitter splitting(Pattern pattern, Behavior behavior, bool inverts = false) {
  return [pattern = std::move(pattern), behavior, inverts](Piece piece, const Sink& sink) {
    size_t word_begin = 0;
    size_t word_end = 0;
    bool ends_in_delimiter = false;
    const auto finish_word = [&] {
      if (word_end > word_begin && !(ends_in_delimiter && behavior == Behavior::removed))
        sink(piece.part(word_begin, word_end));
      word_begin = word_end;
    };
    const auto reach = [&](size_t end, bool is_delimiter) {
      if (end == word_end) return;
      if (!stay_together(behavior, ends_in_delimiter, is_delimiter)) finish_word();
      word_end = end;
      ends_in_delimiter = is_delimiter;
    };
    pattern.for_each_match(piece.bytes, [&](size_t begin, size_t end) {
      reach(begin, inverts);
      reach(end, !inverts);
    });
    reach(piece.size(), inverts);
    finish_word();
  };
}

void prefix_space(Piece piece, const Sink& sink) {
  if (piece.bytes.starts_with(' ')) return sink(piece);
  Text text;
  text.append(" ", piece.origins[0]);
  text.append(piece);
  sink(text.piece());
}

void spell_bytes(Piece piece, const Sink& sink) {
  const auto is_own_letter = [](char byte) { return byte > ' ' && byte <= '~'; };
  if (std::ranges::all_of(piece.bytes, is_own_letter)) return sink(piece);
  Text text;
  text.reserve(2 * piece.size());
  for (size_t at = 0; at < piece.size(); ++at)
    text.append(letter_of_byte(piece.bytes[at]), piece.origins[at]);
  sink(text.piece());
}

void add_byte_level(const Json& json, std::vector<Splitter>& steps) {
  constexpr const char* gpt2_words =
      R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
  if (json.at("add_prefix_space")) steps.emplace_back(prefix_space);
  if (formats::member_or(json, "use_regex", true))
    steps.push_back(splitting(Pattern(gpt2_words), Behavior::isolated));
  steps.emplace_back(spell_bytes);
}

void add_metaspace(const Json& json, std::vector<Splitter>& steps) {
  const std::string mark = json.at("replacement");
  if (mark.empty()) refuse("its Metaspace has no replacement");
  steps.emplace_back([mark, scheme = prepend_scheme_of(json)](Piece piece, const Sink& sink) {
    const bool prepends = scheme == "always" || (scheme == "first" && piece.origins[0] == 0);
    Text text;
    if (prepends && !piece.bytes.starts_with(' ') && !piece.bytes.starts_with(mark))
      text.append(mark, piece.origins[0]);
    for (size_t at = 0; at < piece.size(); ++at)
      text.append(piece.bytes[at] == ' ' ? mark : piece.bytes.substr(at, 1), piece.origins[at]);
    sink(text.piece());
  });
  if (formats::member_or(json, "split", true))
    steps.push_back(splitting(Pattern::literal(mark), Behavior::merged_with_next));
}

Splitter parse_splitter(const Json& json) {
  const std::string type = json.at("type");
  if (type == "Split")
    return splitting(Pattern::parse(json.at("pattern")), parse_behavior(json.at("behavior")),
                     json.at("invert"));
  if (type == "Digits")
    return splitting(Pattern(R"(\p{N})"),
                     json.at("individual_digits") ? Behavior::isolated : Behavior::contiguous);
  if (type == "Punctuation")
    return splitting(Pattern(punctuation),
                     parse_behavior(formats::member_or<std::string>(json, "behavior", "Isolated")));
  if (type == "WhitespaceSplit") return splitting(Pattern(R"(\s+)"), Behavior::removed);
  if (type == "Whitespace") {
    const std::string word = R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\x{200C}\x{200D})";
    return splitting(Pattern(fmt::format(R"([{0}]+|[^{0}\s]+)", word)), Behavior::removed, true);
  }
  if (type == "BertPreTokenizer")
    return splitting(Pattern(fmt::format(R"({}|[^\s{}+)", punctuation, punctuation + 1)), Behavior::removed,
                     true);
  refuse("the pre_tokenizer {} is not supported", type);
}

}  // namespace

std::string prepend_scheme_of(const Json& metaspace) {
  const bool prepends = formats::member_or(metaspace, "add_prefix_space", true);
  std::string scheme =
      formats::member_or<std::string>(metaspace, "prepend_scheme", prepends ? "always" : "never");
  if (scheme != "always" && scheme != "first" && scheme != "never")
    refuse("the prepend_scheme {} is not supported", scheme);
  return scheme;
}

PreTokenizer::PreTokenizer(const Json& json) {
  int byte_levels = 0;
  for (const Json* step : steps_of(json, "pretokenizers")) {
    if (step->at("type") == "ByteLevel") {
      if (++byte_levels > 1) refuse("more than one ByteLevel is not supported");
      add_byte_level(*step, steps_);
    } else if (step->at("type") == "Metaspace") {
      add_metaspace(*step, steps_);
    } else {
      steps_.push_back(parse_splitter(*step));
    }
  }
}

void PreTokenizer::split_from(size_t step, Piece piece, const Sink& sink) const {
  if (piece.empty()) return;
  if (step == steps_.size()) return sink(piece);
  const auto next = [&](Piece word) { split_from(step + 1, word, sink); };
  steps_[step](piece, std::cref(next));
}

}  // namespace trainer::tokenizer
