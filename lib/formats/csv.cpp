#include "formats/csv.hpp"

#include <array>
#include <cstdio>

#include "base/error.hpp"
#include "formats/csv_numbers.hpp"

namespace trainer::formats {

TextDecoder open_sheet(const Path& file) {
  std::array<char, 4> bytes{};
  const std::string_view start(bytes.data(),
                               std::fread(bytes.data(), 1, bytes.size(), open_regular_input(file).get()));
  if (start == "PK\3\4" || start == "\xD0\xCF\x11\xE0")
    refuse("{} is a workbook or an archive; save the sheet as CSV", file.string());
  return TextDecoder::open_file(file);
}

CsvReader::CsvReader(TextDecoder text, const Path& file, const WantedColumns& wanted)
    : file_(file), text_(std::move(text)), header_(find_header(text_, file, wanted)), index_(header_.names) {
  columns(wanted.names);
  rewind();
}

std::vector<size_t> CsvReader::columns(const Strings& names) const {
  std::vector<size_t> found;
  Strings missing;
  for (const std::string& name : names) {
    if (const auto position = index_.find(name)) {
      found.push_back(*position);
    } else if (index_.has_alike(name)) {
      refuse("{} has several columns named {}", file_.string(), name);
    } else {
      missing.push_back(name);
    }
  }
  if (missing.empty()) return found;
  refuse("{} has no column {}; {}", file_.string(), join_some(missing), suggest(missing[0], header()));
}

void CsvReader::rewind() {
  records_ = std::make_unique<CsvRecords>(text_, separator());
  for (size_t record = 0; record <= header_.record; ++record) next_record();
}

bool CsvReader::next_record() {
  using enum CsvRecords::Outcome;
  const CsvRecords::Outcome outcome = records_->next();
  if (outcome == unclosed_quote) refuse("{}: a quote is never closed", locate(line()));
  if (outcome == text_after_quote) {
    refuse(
        "{}: text follows the quote that closes a cell; put such a cell in quotes and double its own, or use "
        "JSON Lines",
        locate(line()));
  }
  if (outcome == too_wide)
    refuse("{}: over the limit of {} columns", locate(line()), CsvRecords::max_columns);
  if (outcome == too_long) {
    refuse("{}: a quote is never closed, or the row is over the limit of {}", locate(line()),
           format_bytes(CsvRecords::max_record_bytes));
  }
  return outcome == read;
}

bool CsvReader::next() {
  do {
    if (!next_record()) return false;
  } while (cells().empty());
  if (cells().size() > header().size()) {
    refuse("{}: there are {} cells, but the header has {}; a cell that holds a \"{}\" needs quotes",
           locate(line()), cells().size(), header().size(), separator());
  }
  records_->cells().resize(header().size());
  return true;
}

std::string CsvReader::locate(int64_t line) const { return fmt::format("{}, line {}", file_.string(), line); }

void CsvReader::refuse_cell(size_t column, std::string_view complaint) const {
  refuse("{}, column {}: {}", locate(line()), header()[column], complaint);
}

std::string csv_cell(std::string_view text) {
  const bool is_formula = trim(text).find_first_of("=+-@") == 0 && !parse_number(text, Decimal::point);
  std::string cell = (is_formula ? "'" : "") + std::string(text);
  // Also quote semicolons and tabs, since a spreadsheet may treat them as separators.
  if (cell.find_first_of(",;\t\"\r\n") == std::string::npos) return cell;
  return '"' + join(split(cell, '"'), "\"\"") + '"';
}

std::string csv_row(Strings texts) {
  for (std::string& text : texts) text = csv_cell(text);
  return join(texts, ",");
}

}  // namespace trainer::formats
