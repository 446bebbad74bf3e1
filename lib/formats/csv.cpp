#include "formats/csv.hpp"

#include <algorithm>
#include <set>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/names.hpp"
#include "formats/csv_numbers.hpp"

namespace trainer::formats {
namespace {

constexpr int max_title_rows = 100;
constexpr size_t max_columns = 1 << 20;

void trim_cell(std::string& cell) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  std::string_view text = trim(cell);
  while (text.starts_with(no_break_space)) text = trim(text.substr(no_break_space.size()));
  while (text.ends_with(no_break_space)) text = trim(text.substr(0, text.size() - no_break_space.size()));
  if (text.size() != cell.size()) cell = std::string(text);
}

size_t count_filled(const Strings& cells) {
  return cells.size() - std::count(cells.begin(), cells.end(), "");
}

size_t count_present(const Strings& columns, const Strings& cells) {
  std::set<std::string> present;
  for (const std::string& cell : cells) present.insert(folded(cell));
  return std::count_if(columns.begin(), columns.end(),
                       [&](const std::string& name) { return present.contains(folded(name)); });
}

}  // namespace

CsvReader::CsvReader(const Path& file, const Strings& columns) : file_(file) {
  const Bytes bytes = map_file(file);
  if (bytes.view.starts_with("PK\3\4") || bytes.view.starts_with("\xD0\xCF\x11\xE0"))
    refuse("{} is a workbook or an archive; save the sheet as CSV", file.string());
  rest_ = Bytes::own(decode_text(bytes.view, file));
  find_header(columns);
  if (header_.empty()) refuse("{} is empty", file.string());
  for (const std::string& name : columns) column(name);
}

void CsvReader::find_header(const Strings& columns) {
  const CsvReader start = *this;
  std::pair<size_t, size_t> best_score;
  // A line break as the separator leaves one column, in which a comma can only be a decimal one.
  for (const char separator : {'\n', ',', ';', '\t', '|'}) {
    CsvReader trial = start;
    trial.separator_ = separator;
    for (int row = 0; row < max_title_rows && trial.read_record() == Record::read; ++row) {
      const std::pair score{count_present(columns, trial.cells_), count_filled(trial.cells_)};
      if (score <= best_score) continue;
      best_score = score;
      *this = trial;
      header_ = cells_;
    }
  }
  for (std::string& name : header_) name = composed(name);
}

size_t CsvReader::column(const std::string& name) const {
  const auto found = find_name(header_, name);
  if (found && std::count(header_.begin(), header_.end(), header_[*found]) == 1) return *found;
  if (count_present({name}, header_) > 0) refuse("{} has several columns named {}", file_.string(), name);
  refuse("{} has no column {}; {}", file_.string(), name, suggest(name, header_));
}

bool CsvReader::next() {
  do {
    const Record record = read_record();
    if (record == Record::none) return false;
    if (record == Record::unclosed_quote) refuse("{}: a quote is never closed", locate(line_));
  } while (count_filled(cells_) == 0);
  while (cells_.size() > header_.size() && cells_.back().empty()) cells_.pop_back();
  if (cells_.size() > header_.size()) {
    refuse("{}: there are {} cells, but the header has {}; a cell that holds a \"{}\" needs quotes",
           locate(line_), cells_.size(), header_.size(), separator_);
  }
  cells_.resize(header_.size());
  return true;
}

CsvReader::Record CsvReader::read_record() {
  std::string_view& rest = rest_.view;
  if (rest.empty()) return Record::none;
  line_ = next_line_++;
  cells_.clear();
  while (true) {
    if (cells_.size() == max_columns) refuse("{}: over the limit of {} columns", locate(line_), max_columns);
    std::string& cell = cells_.emplace_back();
    while (rest.starts_with(' ')) rest.remove_prefix(1);
    if (rest.starts_with('"') && !read_quoted(cell)) return Record::unclosed_quote;
    const auto* end =
        std::find_if(rest.begin(), rest.end(), [this](char c) { return c == separator_ || c == '\n'; });
    cell.append(rest.begin(), end);
    trim_cell(cell);
    const bool is_last = end == rest.end() || *end == '\n';
    rest = {end == rest.end() ? end : end + 1, rest.end()};
    if (is_last) return Record::read;
  }
}

bool CsvReader::read_quoted(std::string& cell) {
  std::string_view& rest = rest_.view;
  while (true) {
    const size_t quote = rest.find('"', 1);
    if (quote == std::string_view::npos) return false;
    const std::string_view piece = rest.substr(1, quote - 1);
    next_line_ += std::count(piece.begin(), piece.end(), '\n');
    cell += piece;
    rest.remove_prefix(quote + 1);
    if (!rest.starts_with('"')) return true;
    cell += '"';
  }
}

std::string CsvReader::locate(int64_t line) const { return fmt::format("{}, line {}", file_.string(), line); }

void CsvReader::refuse_cell(size_t column, std::string_view complaint) const {
  refuse("{}, column {}: {}", locate(line_), header_[column], complaint);
}

std::string csv_cell(std::string_view text) {
  const bool is_formula = trim(text).find_first_of("=+-@") == 0 && !parse_number(text, Decimal::point);
  std::string cell = (is_formula ? "'" : "") + std::string(text);
  // Semicolons and tabs too, since a spreadsheet may take those for the separator.
  if (cell.find_first_of(",;\t\"\r\n") == std::string::npos) return cell;
  return '"' + join(split(cell, '"'), "\"\"") + '"';
}

std::string csv_row(Strings texts) {
  for (std::string& text : texts) text = csv_cell(text);
  return join(texts, ",");
}

}  // namespace trainer::formats
