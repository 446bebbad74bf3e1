// The keys of a `csv` source, and what they make of a table's columns.
#include <algorithm>

#include "base/contains.hpp"
#include "base/log.hpp"
#include "data/sources/labels.hpp"
#include "data/sources/table.hpp"

namespace trainer::data {
namespace {

using formats::CsvReader;

struct CsvSettings {
  Path file;
  TargetColumns targets;
  Strings ignored;
  Strings categorical;
  bool finds_categorical = false;
  Strings dates;
  std::optional<std::string> id;
  TablePlan plan;  ///< Without its columns.

  /// Whether a loss reads them or not.
  Strings target_columns() const {
    Strings all;
    for (const std::string& name : targets.names)
      std::ranges::copy(targets.columns.at(name), std::back_inserter(all));
    return all;
  }

  Strings other_than_inputs() const {
    Strings all = target_columns();
    all.insert(all.end(), ignored.begin(), ignored.end());
    if (id) all.push_back(*id);
    return all;
  }
};

Strings parse_names(const std::optional<config::Value>& value) {
  Strings names;
  for (const config::Value& item : value ? value->items() : std::vector<config::Value>())
    names.push_back(item.text());
  return names;
}

/// The columns that `categorical` and `dates` name, without the targets.
std::map<size_t, ColumnEncoding::Kind> stated_kinds(const CsvReader& table, const CsvSettings& settings) {
  std::map<size_t, ColumnEncoding::Kind> kinds;
  for (const size_t column : table.columns(settings.categorical))
    kinds[column] = ColumnEncoding::Kind::category;
  for (const size_t column : table.columns(settings.target_columns())) kinds.erase(column);
  for (const size_t column : table.columns(settings.dates)) {
    if (kinds.contains(column) && kinds[column] == ColumnEncoding::Kind::category)
      refuse("{} is in both categorical and dates", table.header()[column]);
    kinds[column] = ColumnEncoding::Kind::date;
  }
  return kinds;
}

void learn_features(CsvReader& table, const CsvSettings& settings, const Strings& group_columns,
                    DatasetMetadata& metadata) {
  std::map<size_t, ColumnEncoding::Kind> kinds = stated_kinds(table, settings);
  Columns taken = table.columns(settings.other_than_inputs());
  for (const size_t column : table.columns(group_columns)) {
    if (kinds.contains(column) || contains(taken, column)) continue;
    log::info("{} groups the samples, so it is no input", table.header()[column]);
    taken.push_back(column);
  }
  metadata.features = choose_features(table, taken);
  const Columns features = table.columns(metadata.features);
  for (const size_t column : settings.finds_categorical ? find_text_columns(table, features) : Columns())
    kinds.emplace(column, ColumnEncoding::Kind::category);
  if (kinds.empty()) return;
  for (const size_t column : features)
    metadata.encodings.push_back({kinds.contains(column) ? kinds.at(column) : ColumnEncoding::Kind::number});
}

/// Once the model's inputs are known, the keys can only repeat them.
void check_features(const CsvReader& table, const CsvSettings& settings, const DatasetMetadata& metadata) {
  const NameIndex inputs(metadata.features);
  for (const auto& [column, kind] : stated_kinds(table, settings)) {
    const std::string& name = table.header()[column];
    const auto feature = inputs.find(name);
    if (feature && metadata.encoding(*feature).kind == kind) continue;
    refuse("{} is in {}, but is {}", name, kind == ColumnEncoding::Kind::date ? "dates" : "categorical",
           feature ? "read otherwise by the model, as data.train first said" : "none of the model's inputs");
  }
}

std::optional<size_t> find_id(const CsvReader& table, const DatasetMetadata& metadata) {
  return metadata.id_column.empty() ? std::nullopt : NameIndex(table.header()).find(metadata.id_column);
}

SourcePointer open_csv(const CsvSettings& settings, const Opening& opening) {
  const bool learns = opening.metadata.features.empty();
  // A table can score a model that was trained on arrays. Its columns then give the model no names.
  DatasetMetadata of_arrays;
  DatasetMetadata& metadata = learns&& !opening.is_train ? of_arrays = opening.metadata : opening.metadata;
  Strings wanted = metadata.features;
  std::ranges::copy(settings.target_columns(), std::back_inserter(wanted));
  CsvReader table(settings.file, {wanted, metadata.version, !learns});
  const NameIndex inputs(metadata.features);
  for (const std::string& name : settings.other_than_inputs()) {
    if (inputs.find(name)) refuse("{} is one of the model's inputs, and must stay one", name);
  }
  if (learns) learn_features(table, settings, opening.group_columns, metadata);
  if (!of_arrays.encodings.empty()) refuse("categorical and dates need data.train to be a table too");
  check_features(table, settings, metadata);
  if (settings.id && metadata.id_column.empty())
    metadata.id_column = table.header()[table.column(*settings.id)];

  TablePlan plan = settings.plan;
  plan.features = table.columns(metadata.features);
  plan.id = settings.id ? table.column(*settings.id) : find_id(table, metadata);
  for (const TargetUsage& target : opening.usage.targets) {
    for (const size_t column :
         plan.targets.emplace_back(table.columns(settings.targets.columns.at(target.name)))) {
      if (learns) metadata.targets[target.name].columns.push_back(table.header()[column]);
    }
  }
  return read_table(std::move(table), plan, opening);
}

}  // namespace

std::optional<formats::Decimal> parse_decimal_mark(const config::Section& keys) {
  const auto mark = keys.find("decimal");
  return mark ? std::optional(static_cast<formats::Decimal>(mark->choice({"point", "comma"}))) : std::nullopt;
}

SourceSettings parse_csv(const config::Section& keys, const std::string& split) {
  CsvSettings csv{keys.require("path").input_path()};
  if (const auto target = keys.find("target")) csv.targets = TargetColumns(*target);
  csv.ignored = parse_names(keys.find("ignore"));
  const auto categorical = keys.find("categorical");
  csv.finds_categorical = categorical && categorical->is("auto");
  if (!csv.finds_categorical) csv.categorical = parse_names(categorical);
  csv.dates = parse_names(keys.find("dates"));
  if (const auto id = keys.find("id")) csv.id = id->text();
  csv.plan.decimal = parse_decimal_mark(keys);
  if (const auto order = keys.find("date_order"))
    csv.plan.date_order = static_cast<formats::DateOrder>(order->choice(formats::date_order_names));
  if (const auto skips = keys.find("skip_unlabelled")) csv.plan.skips_unlabelled = skips->boolean();
  SourceSettings settings{.open = [csv](const Opening& opening) { return open_csv(csv, opening); },
                          .targets = csv.targets.names,
                          .targets_key = "target",
                          .date_order = csv.plan.date_order,
                          .table = csv.file};
  if (const auto value = split == "train" ? keys.get("standardize") : keys.find("standardize"))
    settings.standardizes = value->boolean();
  if (const auto value = keys.find("missing"))
    settings.missing = static_cast<Missing>(value->choice({"error", "mean", "median"}));
  return settings;
}

SourcePointer open_unlabelled_table(const Path& file, std::optional<formats::Decimal> decimal,
                                    std::optional<formats::DateOrder> date_order, const Opening& opening) {
  CsvReader table(file, {opening.metadata.features, opening.metadata.version, true});
  const TablePlan plan{.features = table.columns(opening.metadata.features),
                       .id = find_id(table, opening.metadata),
                       .decimal = decimal,
                       .date_order = date_order};
  return read_table(std::move(table), plan, opening);
}

}  // namespace trainer::data
