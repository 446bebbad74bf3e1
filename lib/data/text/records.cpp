#include "data/text/records.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/names.hpp"
#include "base/unicode.hpp"
#include "formats/csv.hpp"
#include "formats/json_rows.hpp"

namespace trainer::data {
namespace {

using Visit = std::function<void(TextRecord, size_t)>;

void refuse_other_formats(const Path& file) {
  const TextFormat format = format_of(file);
  if (format == TextFormat::compressed) refuse("{} is compressed; unpack it first", file.string());
  if (format == TextFormat::columnar)
    refuse("{} cannot be read; write it as JSON Lines, as Dataset.to_json does", file.string());
  if (format == TextFormat::typeset) refuse("{} cannot be read; save it as plain text", file.string());
  if (format == TextFormat::token_ids)
    refuse("{} is not text; for token ids use type: tokens", file.string());
}

TextDecoder open_text(const Path& file) {
  refuse_other_formats(file);
  TextDecoder decoder =
      format_of(file) == TextFormat::table ? formats::open_sheet(file) : TextDecoder::open_file(file);
  if (!decoder.is_windows_1252()) return decoder;
  if (const auto line = find_damaged_utf8(file))
    refuse("{}:{}: this is not UTF-8, although most of the file is", file.string(), *line);
  log::warning("{} is not UTF-8, so it is read as Windows-1252", file.string());
  return decoder;
}

/// Notepad adds .txt to a name, and the model would then learn the JSON.
void refuse_rows_as_document(TextDecoder decoder, const Path& file) {
  std::string start;
  decoder.append_block(start);
  const std::string_view line = trim(std::string_view(start).substr(0, start.find('\n')));
  if (!line.starts_with('{')) return;
  for (const char* field : {"text", "messages", "conversations", "prompt", "instruction"}) {
    if (line.find(fmt::format("\"{}\"", field)) != std::string_view::npos)
      refuse("{} holds JSON Lines, so its name must end in .jsonl", file.string());
  }
}

void read_json_records(TextDecoder decoder, const Path& file, const Visit& visit) {
  formats::JsonRows rows(std::move(decoder), file);
  while (auto row = rows.next()) {
    const size_t bytes = row->text.size();
    visit({.line = row->line, .text = std::move(row->text)}, bytes);
  }
}

void read_table_records(TextDecoder decoder, const Path& file, const RecordOptions& options,
                        const Visit& visit) {
  const TextFields& names = options.fields;
  formats::CsvReader table(std::move(decoder), file,
                           {options.needs_label ? Strings{names.text, names.label} : Strings{names.text}});
  table.keep_quoted_text();
  const NameIndex header(table.header());
  std::vector<std::pair<jinja::Value, size_t>> columns;
  for (const std::string& name : Strings{names.text, "text_pair", names.label}) {
    if (header.has_alike(name)) columns.emplace_back(name, table.column(name));
  }
  while (table.next()) {
    jinja::Dict fields;
    size_t bytes = 0;
    for (const auto& [name, column] : columns) {
      fields.emplace_back(name, std::string(table.cells()[column]));
      bytes += table.cells()[column].size() + 1;
    }
    visit({.kind = TextRecord::Kind::fields, .line = table.line(), .fields = std::move(fields)}, bytes);
  }
}

void read_line_records(TextDecoder decoder, const RecordOptions& options, const Visit& visit) {
  int64_t line = 0;
  for (const std::string& text : split(decoder.read_rest(), '\n')) {
    ++line;
    if (trim(text).empty()) continue;
    visit(
        {.kind = TextRecord::Kind::fields, .line = line, .fields = jinja::Dict{{options.fields.text, text}}},
        text.size());
  }
}

size_t start_of_character(std::string_view text, size_t at) {
  while (at > 0 && at < text.size() && unicode::is_continuation(text[at])) --at;
  return at;
}

/// The last end of a word from `first` to `last`.
std::optional<size_t> find_word_end(std::string_view text, size_t first, size_t last) {
  const auto is_gap = [&](size_t at) { return text[at] == ' ' || text[at] == '\n' || text[at] == '\t'; };
  for (size_t at = last; at > first; --at) {
    if (is_gap(at) && !is_gap(at - 1)) return at;
  }
  return std::nullopt;
}

// A part is tokenised with the text around it, and keeps the tokens that start within it. It ends where a
// word does, so those are the tokens of the whole document.
void read_document(TextDecoder decoder, const Visit& visit) {
  constexpr size_t part_bytes = 256 << 10;
  constexpr size_t context_bytes = 1 << 10;
  TextRecord part{.kind = TextRecord::Kind::document, .line = 1, .starts_document = true};
  while (decoder.append_block(part.text)) {
    if (part.text.size() < part_bytes) continue;
    const std::string text = part.text;
    const size_t last = text.size() - context_bytes;
    const std::optional<size_t> word_end = find_word_end(text, part.begin, last);
    const size_t cut = part.end = word_end.value_or(start_of_character(text, last));
    if (!word_end) part.text.resize(cut);
    const size_t kept = word_end ? start_of_character(text, cut - std::min(cut, context_bytes)) : cut;
    const size_t bytes = cut - part.begin;
    visit(std::exchange(part, {.kind = part.kind, .line = 1, .text = text.substr(kept), .begin = cut - kept}),
          bytes);
  }
  if (part.text.empty()) return;
  part.end = part.text.size();
  part.ends_document = true;
  const size_t bytes = part.end - part.begin;
  visit(std::move(part), bytes);
}

}  // namespace

void read_records(const Path& file, const RecordOptions& options, const Visit& visit) {
  const TextDecoder decoder = open_text(file);
  if (format_of(file) == TextFormat::json) return read_json_records(decoder, file, visit);
  if (format_of(file) == TextFormat::table) return read_table_records(decoder, file, options, visit);
  refuse_rows_as_document(decoder, file);
  options.takes_lines_as_rows ? read_line_records(decoder, options, visit) : read_document(decoder, visit);
}

}  // namespace trainer::data
