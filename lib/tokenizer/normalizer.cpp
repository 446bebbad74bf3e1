#include "tokenizer/normalizer.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/unicode.hpp"

namespace trainer::tokenizer {
namespace {

using CodePoint = utf8proc_int32_t;
using Step = Normalizer::Step;

utf8proc_category_t category_of(char32_t character) {
  return utf8proc_category(static_cast<CodePoint>(character));
}

bool is_mark(char32_t character) {
  return character >= 0x300 && category_of(character) >= UTF8PROC_CATEGORY_MN &&
         category_of(character) <= UTF8PROC_CATEGORY_ME;
}

/// A step from a function that gives each character's replacement, or nothing to keep it.
Step by_character(auto replacement_of) {
  return [replacement_of](Piece piece, Text& result) {
    size_t kept = 0;
    for (size_t at = 0; at < piece.size();) {
      const size_t start = at;
      const std::optional<std::string> replacement = replacement_of(unicode::next(piece.bytes, at));
      if (!replacement) continue;
      result.append(piece.part(kept, start));
      result.append(*replacement, piece.origins[start]);
      kept = at;
    }
    result.append(piece.from(kept));
  };
}

Step without(bool (*goes)(char32_t)) {
  return by_character([goes](char32_t c) { return goes(c) ? std::optional<std::string>("") : std::nullopt; });
}

std::optional<std::string> in_lower_case(char32_t character) {
  // The one capital whose small form is two characters.
  if (character == U'İ') return "i\u0307";
  const auto lower = static_cast<char32_t>(utf8proc_tolower(static_cast<CodePoint>(character)));
  return lower == character ? std::nullopt : std::optional(unicode::encode(lower));
}

std::optional<std::string> cleaned_for_bert(char32_t character) {
  if (character >= ' ' && character <= '~') return std::nullopt;
  const utf8proc_category_t category = category_of(character);
  const bool is_control =
      category >= UTF8PROC_CATEGORY_CC && character != '\t' && character != '\n' && character != '\r';
  if (is_control || character == unicode::replacement) return "";
  return unicode::is_white_space(character) ? std::optional<std::string>(" ") : std::nullopt;
}

std::optional<std::string> ideograph_between_spaces(char32_t character) {
  constexpr std::array<std::pair<char32_t, char32_t>, 7> blocks{{{0x3400, 0x4DBF},
                                                                 {0x4E00, 0x9FFF},
                                                                 {0xF900, 0xFAFF},
                                                                 {0x20000, 0x2A6DF},
                                                                 {0x2A700, 0x2B81F},
                                                                 {0x2B920, 0x2CEAF},
                                                                 {0x2F800, 0x2FA1F}}};
  for (const auto& [first, last] : blocks) {
    if (character < first) break;
    if (character <= last) return " " + unicode::encode(character) + " ";
  }
  return std::nullopt;
}

/// One of Unicode's normal forms. It works a cluster at a time, so that each keeps its origin.
class NormalForm {
 public:
  NormalForm(bool composes, bool is_compatible) : composes_(composes), is_compatible_(is_compatible) {}

  void operator()(Piece piece, Text& result) const {
    std::vector<CodePoint> cluster;
    uint32_t origin = 0;
    for (size_t at = 0; at < piece.size();) {
      if (const size_t end = end_of_plain_ascii(piece.bytes, at); end > at) {
        flush(cluster, origin, result);
        result.append(piece.part(at, end));
        at = end;
      }
      const uint32_t own_origin = piece.origins[at];
      std::array<CodePoint, 32> parts{};
      const utf8proc_ssize_t count = utf8proc_decompose_char(
          static_cast<CodePoint>(unicode::next(piece.bytes, at)), parts.data(), parts.size(),
          is_compatible_ ? both(UTF8PROC_DECOMPOSE, UTF8PROC_COMPAT) : UTF8PROC_DECOMPOSE, nullptr);
      if (starts_cluster(parts[0])) flush(cluster, origin, result);
      if (cluster.empty()) origin = own_origin;
      cluster.insert(cluster.end(), parts.begin(), parts.begin() + count);
    }
    flush(cluster, origin, result);
  }

 private:
  static utf8proc_option_t both(utf8proc_option_t a, utf8proc_option_t b) {
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): they are flags.
    return static_cast<utf8proc_option_t>(a | b);
  }

  /// The last character of a run of ASCII is left out, because a mark may follow it.
  static size_t end_of_plain_ascii(std::string_view text, size_t at) {
    while (at + 1 < text.size() && ((text[at] | text[at + 1]) & 0x80) == 0) ++at;
    return at;
  }

  /// Only marks, and the vowels and final consonants of Hangul, join what comes before them. U+11A7 does not,
  /// but utf8proc 2.8 takes it for an empty final consonant, and would drop it.
  static bool starts_cluster(CodePoint character) {
    return !is_mark(character) && (character < 0x1160 || character > 0x11FF || character == 0x11A7);
  }

  void flush(std::vector<CodePoint>& cluster, uint32_t origin, Text& result) const {
    const auto combining_class = [](CodePoint c) { return utf8proc_get_property(c)->combining_class; };
    for (auto marks = cluster.begin(); cluster.size() > 1 && marks != cluster.end();) {
      const auto end =
          std::find_if(marks, cluster.end(), [&](CodePoint c) { return combining_class(c) == 0; });
      std::ranges::stable_sort(marks, end, {}, combining_class);
      marks = end == marks ? end + 1 : end;
    }
    if (composes_ && cluster.size() > 1) {
      cluster.resize(utf8proc_normalize_utf32(cluster.data(), std::ssize(cluster),
                                              both(UTF8PROC_COMPOSE, UTF8PROC_STABLE)));
    }
    for (const CodePoint character : cluster) result.append(unicode::encode(character), origin);
    cluster.clear();
  }

  bool composes_;
  bool is_compatible_;
};

Step replacing(Pattern pattern, std::string content) {
  return [pattern = std::move(pattern), content = std::move(content)](Piece piece, Text& result) {
    size_t kept = 0;
    pattern.for_each_match(piece.bytes, [&](size_t begin, size_t end) {
      result.append(piece.part(kept, begin));
      result.append(content, piece.origins[end - 1]);
      kept = end;
    });
    result.append(piece.from(kept));
  };
}

Step prepending(std::string prefix) {
  return [prefix = std::move(prefix)](Piece piece, Text& result) {
    if (!piece.empty()) result.append(prefix, piece.origins[0]);
    result.append(piece);
  };
}

Step stripping(bool left, bool right) {
  return [=](Piece piece, Text& result) {
    const size_t begin = left ? unicode::skip_space(piece.bytes, 0) : 0;
    const size_t end = right ? unicode::skip_space_back(piece.bytes, piece.size()) : piece.size();
    result.append(piece.part(begin, std::max(begin, end)));
  };
}

void add_bert_steps(const Json& json, std::vector<Step>& steps) {
  const bool lowers = json.at("lowercase");
  if (json.at("clean_text")) steps.push_back(by_character(cleaned_for_bert));
  if (json.at("handle_chinese_chars")) steps.push_back(by_character(ideograph_between_spaces));
  if (formats::member_or(json, "strip_accents", lowers)) {
    steps.emplace_back(NormalForm(false, false));
    steps.push_back(without([](char32_t c) { return c >= 0x300 && category_of(c) == UTF8PROC_CATEGORY_MN; }));
  }
  if (lowers) steps.push_back(by_character(in_lower_case));
}

Step parse_normalizer_step(const Json& json) {
  const std::string type = json.at("type");
  if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD")
    return NormalForm(type.back() == 'C', type[2] == 'K');
  if (type == "Lowercase") return by_character(in_lower_case);
  if (type == "StripAccents") return without(is_mark);
  if (type == "Strip") return stripping(json.at("strip_left"), json.at("strip_right"));
  if (type == "Prepend") return prepending(json.at("prepend"));
  if (type == "Replace") return replacing(Pattern::parse(json.at("pattern")), json.at("content"));
  refuse("the normalizer {} is not supported", type);
}

}  // namespace

Normalizer::Normalizer(const Json& json) {
  for (const Json* step : steps_of(json, "normalizers")) {
    if (step->at("type") == "BertNormalizer") {
      add_bert_steps(*step, steps_);
    } else {
      steps_.push_back(parse_normalizer_step(*step));
    }
  }
}

Piece Normalizer::apply(Piece piece, Text& storage) const {
  for (const Step& step : steps_) {
    Text result;
    step(piece, result);
    storage = std::move(result);
    piece = storage.piece();
  }
  return piece;
}

}  // namespace trainer::tokenizer
