#include <doctest/doctest.h>

#include "formats/json_rows.hpp"
#include "support/chat_properties.hpp"
#include "support/folder.hpp"
#include "support/json_mutation.hpp"
#include "support/tokenizer_properties.hpp"

namespace trainer::test {
namespace {

std::string text_seed(const std::string& name) { return std::string(map_file(Path(SEEDS_DIR) / name).view); }

/// Runs `read` many times. It must be refused now and then, but not always, and fail in no other way.
void check_reads_or_refuses(const std::function<void(std::mt19937&)>& read) {
  constexpr int trials = 400;
  int refused = 0;
  for (int seed = 0; seed < trials; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    try {
      read(random);
    } catch (const InputError&) {
      ++refused;
    }
  }
  CHECK(refused > 0);
  CHECK(refused < trials);
}

std::string awkward_text(std::mt19937& random) {
  static const Strings parts{"\"", "\\", "\n", ",",      "]",      "[",         "{",
                             "}",  " ",  "a",  "\u00E9", "\u2028", "\U0001F600"};
  std::string text;
  for (auto count = random() % 12; count > 0; --count) text += parts[random() % parts.size()];
  return text;
}

}  // namespace

TEST_CASE("a tokenizer with random changes is refused, or gives ids of its vocabulary") {
  for (const char* name : {"byte_level.tokenizer", "byte_fallback.tokenizer", "word_piece.tokenizer"}) {
    CAPTURE(name);
    check_tokenizer(text_seed(name));
    check_reads_or_refuses([&](std::mt19937& random) {
      auto json = nlohmann::json::parse(text_seed(name));
      mutate(json, random);
      check_tokenizer(json.dump());
    });
  }
}

TEST_CASE("a chat template with a random part moved is refused, or renders") {
  const std::string source = text_seed("chat.jinja");
  check_chat_template(source);
  check_reads_or_refuses([&](std::mt19937& random) {
    const std::string part = source.substr(random() % source.size(), random() % 20);
    const size_t at = random() % source.size();
    check_chat_template(std::string(source).replace(at, random() % 4, part));
  });
}

TEST_CASE("random rows come back from JSON Lines and from a list, with their lines") {
  const Folder folder;
  for (unsigned seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const bool is_list = seed % 2 == 0;
    std::vector<std::pair<nlohmann::json, int64_t>> written;
    std::string text = is_list ? "[" : "";
    int64_t line = 1;
    // Long enough to cross several of the reader's blocks.
    for (int i = 0; i < 3000; ++i) {
      const nlohmann::json row{{awkward_text(random), {awkward_text(random), {{"n", i}}}}};
      const std::string dumped = (is_list && i > 0 ? "," : "") +
                                 row.dump(is_list ? 1 : -1, ' ', seed % 3 == 0) +
                                 (random() % 2 == 0 ? "\n" : "\r\n \r\n");
      written.emplace_back(row, line);
      line += std::ranges::count(dumped, '\n');
      text += dumped;
    }
    const Path file = folder.write("rows.json", text + (is_list ? "]" : ""));
    formats::JsonRows rows(TextDecoder::open_file(file), file);
    decltype(written) read;
    while (const auto row = rows.next()) read.emplace_back(nlohmann::json::parse(row->text), row->line);
    CHECK((read == written));
  }
}

TEST_CASE("a row of JSON past the limit is refused") {
  const Folder folder;
  const Path file = folder.write("rows.jsonl", "{}\n\"" + std::string(formats::JsonRows::max_row_bytes, 'a'));
  formats::JsonRows rows(TextDecoder::open_file(file), file);
  rows.next();
  check_refuses([&] { rows.next(); }, {"rows.jsonl:2", "over the limit of 16 MiB"});
}

}  // namespace trainer::test
