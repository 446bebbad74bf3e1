#include "data/sources/bad_cells.hpp"

#include "config/yaml.hpp"

namespace trainer::data {

void BadCells::add(const formats::CsvReader& table, size_t column, Kind kind, Role role) {
  constexpr size_t longest_quote = 80;
  BadColumn& bad = columns_[column];
  bad.ignorable_cells += role == Role::new_input ? 1 : 0;
  if (kind == Kind::missing) roles_with_gaps_.insert(role == Role::target ? role : Role::input);
  bad.holds_text |= kind == Kind::text;
  if (bad.cells++ > 0) return;
  const std::string_view cell = table.cells()[column].substr(0, longest_quote);
  bad.first_line = table.line();
  if (kind == Kind::missing) {
    bad.first_complaint = cell.empty() ? "the cell is empty" : fmt::format("the value is missing: {}", cell);
  } else {
    bad.first_complaint = fmt::format("\"{}\" is {}", cell,
                                      kind == Kind::text      ? "not a number"
                                      : kind == Kind::no_date ? "not a date"
                                                              : "too large for fp32");
  }
}

void BadCells::refuse_all(const formats::CsvReader& table, int64_t rows) const {
  constexpr size_t most_lines = 100;
  Strings lines;
  config::Node text_columns{.kind = config::Node::Kind::list};
  for (const auto& [column, bad] : columns_) {
    const std::string& name = table.header()[column];
    if (bad.holds_text && 2 * bad.ignorable_cells > rows)
      text_columns.children.push_back({.kind = config::Node::Kind::scalar, .text = name, .is_text = true});
    if (lines.size() == most_lines) continue;
    lines.push_back(
        fmt::format("{}, column {}: {}{}", table.locate(bad.first_line), name, bad.first_complaint,
                    bad.cells > 1 ? fmt::format(" ({} of {} cells are bad)", bad.cells, rows) : ""));
  }
  if (columns_.size() > lines.size())
    lines.push_back(fmt::format("and {} more", columns_.size() - lines.size()));
  if (!text_columns.children.empty())
    lines.push_back("columns of text belong in ignore: " + config::to_one_line(text_columns) +
                    ", or in categorical or dates");
  if (roles_with_gaps_.contains(Role::input))
    lines.emplace_back("missing: mean or median fills the gaps in inputs");
  if (roles_with_gaps_.contains(Role::target))
    lines.emplace_back("skip_unlabelled: true leaves out the rows that lack a target");
  if (columns_.size() == 1) refuse("{}", join(lines, "; "));
  refuse("{} columns have cells that cannot be used:\n  {}", columns_.size(), join(lines, "\n  "));
}

}  // namespace trainer::data
