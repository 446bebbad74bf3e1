#include <algorithm>
#include <set>

#include "base/log.hpp"
#include "base/names.hpp"
#include "data/sources/labels.hpp"

namespace trainer::data {
namespace {

using formats::CsvReader;
using formats::Decimal;
using Columns = std::vector<size_t>;

Columns find_columns(const CsvReader& table, const Strings& names) {
  Columns columns;
  for (const std::string& name : names) columns.push_back(table.column(name));
  return columns;
}

float read_number(const CsvReader& table, size_t column, Decimal decimal, std::string_view advice) {
  const std::string& cell = table.cells()[column];
  const auto value = parse_number(cell, decimal);
  if (value && std::abs(*value) <= std::numeric_limits<float>::max()) return static_cast<float>(*value);
  if (formats::is_missing(cell))
    table.refuse_cell(column, cell.empty() ? "the cell is empty" : "the value is missing: " + cell);
  table.refuse_cell(column, fmt::format("\"{}\" is {}", cell,
                                        value ? "too large for fp32" : "not a number" + std::string(advice)));
}

class Table : public Source {
 public:
  /// A single target may be a name, which only an `opening` can turn into a class.
  Table(CsvReader table, const Columns& features, const Columns& targets, std::optional<Decimal> decimal,
        const Opening* opening)
      : file_(table.file()), width_(std::ssize(features)) {
    Columns numeric = features;
    numeric.insert(numeric.end(), targets.begin(), targets.end());
    if (!decimal) decimal = find_decimal(table, numeric);
    if (targets.size() != 1) target_shape_ = {std::ssize(targets)};
    const char* advice =
        opening != nullptr && opening->is_train ? "; a column of text belongs in ignore" : "";
    Strings labels;
    while (table.next()) {
      lines_.push_back(table.line());
      for (const size_t column : features) inputs_.push_back(read_number(table, column, *decimal, advice));
      if (targets.size() == 1) {
        labels.push_back(table.cells()[targets[0]]);
        continue;
      }
      for (const size_t column : targets) targets_.push_back(read_number(table, column, *decimal, ""));
    }
    if (lines_.empty()) refuse("{} has no rows", file_.string());
    if (ends_in_sums())
      log::warning("{} looks like a row of totals, but is read as a sample", table.locate(lines_.back()));
    if (opening == nullptr || labels.empty()) return;
    const auto locate = [&](int64_t index) {
      return fmt::format("{}, column {}", table.locate(lines_[index]), table.header()[targets[0]]);
    };
    targets_ =
        encode_labels({std::ssize(labels), [&](int64_t index) { return std::string_view(labels[index]); },
                       locate, *decimal},
                      *opening);
  }

  int64_t size() const override { return std::ssize(lines_); }
  Storage storage() const override { return Storage::exact; }
  Input read_input(int64_t index) const override { return Input(row_of(inputs_, {width_}, index)); }
  Grid read_target(int64_t index) const override { return row_of(targets_, target_shape_, index); }

  std::string locate_input(int64_t index) const override {
    return fmt::format("{}, line {}", file_.string(), lines_[index]);
  }
  std::string locate_target(int64_t index) const override { return locate_input(index); }

 private:
  bool ends_in_sums() const {
    constexpr size_t least_rows = 5;
    if (lines_.size() < least_rows) return false;
    std::vector<double> sums(width_);
    const size_t last = inputs_.size() - width_;
    for (size_t i = 0; i < last; ++i) sums[i % width_] += inputs_[i];
    return std::any_of(sums.begin(), sums.end(), [](double sum) { return sum != 0; }) &&
           std::equal(sums.begin(), sums.end(), &inputs_[last],
                      [](double sum, float value) { return std::abs(sum - value) <= 1e-4 * std::abs(sum); });
  }

  static Grid row_of(const std::vector<float>& values, const Shape& shape, int64_t index) {
    const int64_t count = element_count(shape);
    return {shape, {values.begin() + index * count, values.begin() + (index + 1) * count}};
  }

  Path file_;
  int64_t width_;
  Shape target_shape_;
  std::vector<int64_t> lines_;
  std::vector<float> inputs_;
  std::vector<float> targets_;
};

void warn_if_filled(CsvReader table, const Columns& unnamed) {
  while (!unnamed.empty() && table.next()) {
    for (const size_t column : unnamed) {
      if (table.cells()[column].empty()) continue;
      return log::warning("{}: columns without a name are left out, such as column {}", table.file().string(),
                          column + 1);
    }
  }
}

/// The names of the columns that are neither targets nor ignored.
Strings choose_features(const CsvReader& table, const Columns& targets, const Columns& ignored) {
  std::set<size_t> taken(targets.begin(), targets.end());
  taken.insert(ignored.begin(), ignored.end());
  Strings features;
  Columns unnamed;
  for (size_t column = 0; column < table.header().size(); ++column) {
    const std::string& name = table.header()[column];
    if (name.empty()) unnamed.push_back(column);
    if (!name.empty() && !taken.contains(column)) features.push_back(name);
  }
  warn_if_filled(table, unnamed);
  if (features.empty()) refuse("{} has no column left to learn from", table.file().string());
  return features;
}

Strings parse_names(const config::Value& value) {
  Strings names;
  for (const config::Value& item : value.items()) names.push_back(item.text());
  return names;
}

SourcePointer open_table(const Path& file, const Strings& target_names, const Strings& ignored,
                         std::optional<Decimal> decimal, const Opening& opening) {
  Legend& legend = opening.legend;
  Strings wanted = legend.features;
  wanted.insert(wanted.end(), target_names.begin(), target_names.end());
  const CsvReader table(file, wanted);
  const Columns targets = find_columns(table, target_names);
  Strings features = legend.features;
  for (const Strings* names : {&target_names, &ignored}) {
    for (const std::string& name : *names) {
      if (find_name(features, name)) refuse("{} is one of the model's inputs, and must stay one", name);
    }
  }
  if (features.empty()) features = choose_features(table, targets, find_columns(table, ignored));
  if (opening.is_train && legend.features.empty()) {
    legend.features = features;
    for (const size_t column : targets) legend.targets.push_back(table.header()[column]);
  }
  return std::make_shared<Table>(table, find_columns(table, features), targets, decimal, &opening);
}

}  // namespace

std::optional<Decimal> parse_decimal_mark(const config::Section& keys) {
  const auto mark = keys.find("decimal");
  return mark ? std::optional(static_cast<Decimal>(mark->choice({"point", "comma"}))) : std::nullopt;
}

SourceSettings parse_csv(const config::Section& keys, const std::string& split) {
  const Path file = keys.require("path").input_path();
  const Strings targets = parse_names(keys.require("target"));
  if (targets.empty()) keys.require("target").refuse("must not be empty");
  const auto ignore = keys.find("ignore");
  SourceSettings settings{[file, targets, ignored = ignore ? parse_names(*ignore) : Strings(),
                           decimal = parse_decimal_mark(keys)](const Opening& opening) {
    return open_table(file, targets, ignored, decimal, opening);
  }};
  if (const auto value = split == "train" ? keys.get("standardize", "false") : keys.find("standardize"))
    settings.standardizes = value->boolean();
  return settings;
}

SourcePointer open_unlabelled_table(const Path& file, const Strings& features,
                                    std::optional<Decimal> decimal) {
  const CsvReader table(file, features);
  return std::make_shared<Table>(table, find_columns(table, features), Columns(), decimal, nullptr);
}

}  // namespace trainer::data
