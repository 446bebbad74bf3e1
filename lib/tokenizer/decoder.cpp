#include "tokenizer/decoder.hpp"

#include <charconv>

#include "base/encoding.hpp"
#include "base/unicode.hpp"
#include "tokenizer/byte_level.hpp"
#include "tokenizer/pre_tokenizer.hpp"

namespace trainer::tokenizer {
namespace {

using DecoderStep = std::function<void(Strings& tokens)>;

std::string replaced(const std::string& text, const Pattern& pattern, std::string_view content) {
  std::string result;
  size_t kept = 0;
  pattern.for_each_match(text, [&](size_t begin, size_t end) {
    result.append(text, kept, begin - kept).append(content);
    if (result.size() > Text::max_bytes) refuse("the tokenizer's decoder makes too long a text");
    kept = end;
  });
  return result.append(text, kept);
}

void fuse_tokens(Strings& tokens) { tokens = {join(tokens, "")}; }

void decode_letters(Strings& tokens) {
  for (std::string& token : tokens) token = bytes_of_letters(token).value_or(token);
  tokens = {unicode::repaired(join(tokens, ""))};
}

std::optional<char> byte_in(const std::string& token) {
  constexpr std::string_view example = "<0x0A>";
  if (token.size() != example.size() || !token.starts_with("<0x") || !token.ends_with('>'))
    return std::nullopt;
  unsigned char byte = 0;
  return std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5] ? std::optional<char>(byte)
                                                                          : std::nullopt;
}

void decode_fallback_bytes(Strings& tokens) {
  Strings result;
  for (size_t i = 0; i < tokens.size();) {
    std::string bytes;
    for (; i < tokens.size() && byte_in(tokens[i]); ++i) bytes += *byte_in(tokens[i]);
    if (bytes.empty()) {
      result.push_back(tokens[i++]);
    } else if (is_utf8(bytes)) {
      result.push_back(bytes);
    } else {
      result.insert(result.end(), bytes.size(), unicode::encode(unicode::replacement));
    }
  }
  tokens = std::move(result);
}

DecoderStep joining_word_pieces(const Json& json) {
  return [prefix = json.at("prefix").get<std::string>(), cleans = json.at("cleanup").get<bool>(),
          stray_space = Pattern(" (?=[.?!,]|n't|'m|'s|'ve|'re)")](Strings& tokens) {
    for (size_t i = 1; i < tokens.size(); ++i) {
      tokens[i] = tokens[i].starts_with(prefix) ? tokens[i].substr(prefix.size()) : " " + tokens[i];
      if (cleans) tokens[i] = replaced(tokens[i], stray_space, "");
    }
  };
}

DecoderStep replacing_in_tokens(Pattern pattern, std::string in_first, std::string in_others) {
  return [pattern = std::move(pattern), first = std::move(in_first),
          others = std::move(in_others)](Strings& tokens) {
    for (size_t i = 0; i < tokens.size(); ++i)
      tokens[i] = replaced(tokens[i], pattern, i == 0 ? first : others);
  };
}

DecoderStep stripping_tokens(const std::string& content, int64_t left, int64_t right) {
  if (content.empty()) refuse("its Strip has no content");
  return [=](Strings& tokens) {
    for (std::string& token : tokens) {
      std::string_view rest = token;
      for (int64_t i = 0; i < left && rest.starts_with(content); ++i) rest.remove_prefix(content.size());
      for (int64_t i = 0; i < right && rest.ends_with(content); ++i) rest.remove_suffix(content.size());
      token = std::string(rest);
    }
  };
}

DecoderStep parse_decoder_step(const Json& json) {
  const std::string type = json.at("type");
  if (type == "ByteLevel") return decode_letters;
  if (type == "ByteFallback") return decode_fallback_bytes;
  if (type == "Fuse") return fuse_tokens;
  if (type == "WordPiece") return joining_word_pieces(json);
  if (type == "Replace")
    return replacing_in_tokens(Pattern::parse(json.at("pattern")), json.at("content"), json.at("content"));
  if (type == "Metaspace") {
    return replacing_in_tokens(Pattern::literal(json.at("replacement").get<std::string>()),
                               prepend_scheme_of(json) == "never" ? " " : "", " ");
  }
  if (type == "Strip")
    return stripping_tokens(json.at("content"), formats::integer_of(json.at("start")),
                            formats::integer_of(json.at("stop")));
  refuse("the decoder {} is not supported", type);
}

}  // namespace

Decoder::Decoder(const Json& json) : separator_(json.is_null() ? " " : "") {
  for (const Json* step : steps_of(json, "decoders")) steps_.push_back(parse_decoder_step(*step));
}

std::string Decoder::decode(Strings tokens) const {
  for (const auto& step : steps_) step(tokens);
  return join(tokens, separator_);
}

}  // namespace trainer::tokenizer
