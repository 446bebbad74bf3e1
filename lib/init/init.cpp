#include "init/init.hpp"

#include <nlohmann/json.hpp>

#include "base/contains.hpp"
#include "base/log.hpp"
#include "config/yaml.hpp"
#include "data/sources/folders.hpp"
#include "data/text/text_files.hpp"
#include "formats/csv.hpp"
#include "formats/json.hpp"
#include "formats/json_rows.hpp"
#include "init/recipes.hpp"
#include "settings/settings.hpp"

namespace trainer::init {
namespace {

bool names_image(const Path& file) {
  const std::string extension = lowercase(file.extension().string());
  return !extension.empty() && formats::is_image_extension(extension.substr(1), formats::DataVersion::latest);
}

/// Without the columns that have no name, which are never inputs.
Profiles profile_table(const Request& request) {
  formats::CsvReader table(request.data, {request.target ? Strings{*request.target} : Strings()});
  Profiles columns(table.header().begin(), table.header().end());
  while (table.next()) {
    for (size_t i = 0; i < columns.size(); ++i) columns[i].add(table.cells()[i], table.line());
  }
  std::erase_if(columns, [](const ColumnProfile& column) {
    return column.name.empty() || column.name.starts_with("Unnamed: ");
  });
  if (columns.empty() || columns[0].filled() + columns[0].gaps == 0)
    refuse("{} has no rows", request.data.string());
  return columns;
}

/// A column for each field, in the order in which they first appear.
Profiles profile_json(const Path& file) {
  constexpr size_t max_fields = 1000;
  Profiles columns;
  formats::JsonRows rows(TextDecoder::open_file(file), file);
  while (const auto row = rows.next()) {
    formats::Json json;
    formats::reading(fmt::format("{}:{}", file.string(), row->line),
                     [&] { json = formats::parse_json(row->text); });
    if (!json.is_object()) refuse("{}:{}: expected an object with named fields", file.string(), row->line);
    for (const auto& [key, value] : json.items()) {
      auto column = std::ranges::find(columns, key, &ColumnProfile::name);
      if (column == columns.end()) column = columns.emplace(column, key);
      column->add(value.is_string()       ? value.get<std::string>()
                  : value.is_structured() ? "..."
                                          : value.dump(),
                  row->line);
    }
    if (columns.size() > max_fields) refuse("{} is over the limit of {} fields", file.string(), max_fields);
  }
  if (columns.empty()) refuse("{} has no rows", file.string());
  return columns;
}

/// The column whose words the model should read: the one named so, or the only one that says anything beside
/// the target.
const ColumnProfile* find_text(const Profiles& columns, const Request& request, const std::string& target) {
  if (request.text_column) return &column_named(columns, *request.text_column, request);
  // Beside many other columns, one named text is more likely a note.
  constexpr size_t most_columns = 6;
  const ColumnProfile* named = columns.size() <= most_columns ? find_column(columns, "text") : nullptr;
  if (named != nullptr && named->texts > named->numbers && named->name != target) return named;
  const ColumnProfile* found = nullptr;
  for (const ColumnProfile& column : columns) {
    const bool is_id =
        column.is_distinct() && !column.is_prose() && (column.is_whole || !column.is_numeric());
    if (column.name == target || is_id) continue;
    if (!column.is_prose() || found != nullptr) return nullptr;
    found = &column;
  }
  return found;
}

int64_t size_of_files(const std::vector<Path>& files) {
  uintmax_t bytes = 0;
  for (const Path& file : files) bytes += file_size(file);
  return static_cast<int64_t>(bytes);
}

void draft_csv(Draft& draft) {
  const Request& request = draft.request;
  const Profiles columns = profile_table(request);
  if (columns.size() == 1 && columns[0].is_prose())
    return draft_language_model(draft, false, size_of_files({request.data}), columns[0].name);
  const Target target(columns, request);
  if (const ColumnProfile* paths = find_column(columns, "path");
      paths != nullptr && names_image(paths->first_text))
    return draft_image_list(draft, target);
  if (const ColumnProfile* text = find_text(columns, request, target.column().name))
    return draft_text_classifier(draft, *text, target);
  draft_table(draft, columns, target);
}

void draft_json(Draft& draft, const std::vector<Path>& files) {
  const Request& request = draft.request;
  const Profiles columns = profile_json(files[0]);
  const auto has_any = [&](const Strings& names) {
    return std::ranges::any_of(
        names, [&](const std::string& name) { return find_column(columns, name) != nullptr; });
  };
  if (request.target || has_any({"label", "target"})) {
    const Target target(columns, request);
    const ColumnProfile* text = find_text(columns, request, target.column().name);
    if (text == nullptr)
      refuse("{}: --text must say which field holds the text; a table of numbers must be a CSV file",
             files[0].string());
    return draft_text_classifier(draft, *text, target);
  }
  if (has_any({"messages", "conversations", "prompt", "instruction"}))
    return draft_language_model(draft, true, size_of_files(files));
  const ColumnProfile* text = find_text(columns, request, "");
  if (text == nullptr)
    refuse("{}: --text must say which field holds the text, and --target which holds any label",
           files[0].string());
  draft_language_model(draft, false, size_of_files(files), text->name);
}

void draft_for_data(Draft& draft) {
  using enum data::TextFormat;
  const Request& request = draft.request;
  if (!exists(request.data)) refuse("there is no file or folder {}", request.data.string());
  if (is_directory(request.data)) {
    const Strings files = data::list_files(request.data);
    if (std::ranges::any_of(files, names_image)) {
      if (request.target)
        refuse("--target names a column, but the classes of {} are its folders", request.data.string());
      return draft_image_folder(draft, data::find_images(request.data, formats::DataVersion::latest));
    }
    if (const auto file = std::ranges::find(files, table, data::format_of); file != files.end())
      refuse("{} is a folder; name one of its tables, such as {}", request.data.string(),
             (request.data / *file).string());
  }
  const std::vector<Path> files = data::find_text_files(request.data, "train");
  const std::string extension = lowercase(files[0].extension().string());
  if (data::format_of(files[0]) == json) return draft_json(draft, files);
  if (is_directory(request.data) && request.target)
    refuse(
        "--target names a column, but {} holds plain text; for a classifier, put texts and labels in a CSV "
        "or JSON Lines file",
        request.data.string());
  if (!request.target && contains(std::array{".txt", ".md", ".text"}, extension))
    return draft_language_model(draft, false, size_of_files(files));
  if (names_image(files[0]) || extension == ".npy" || extension == ".npz" ||
      !contains(std::array{table, documents}, data::format_of(files[0])))
    refuse("init cannot read {}; it takes a CSV table, JSON Lines, text, or a folder of images",
           files[0].string());
  draft_csv(draft);
}

/// Reads the config and its data as a run would, so that what is wrong with the data shows now.
void check_draft(const Draft& draft) {
  const Path& output = draft.request.output;
  config::Layers layers = new_layers();
  layers.add(config::parse_yaml(
      draft.text(),
      {"the new config", absolute(output.empty() ? "config.yaml" : output).parent_path(), false}));
  layers.add_override("output_dir=.");
  config::Node tree = layers.resolve();
  config::Attachments attachments;
  parse_settings(tree, 1, attachments);
}

}  // namespace

void write_config(const Request& request) {
  const Path& output = request.output;
  if (same_file(output, request.data)) refuse("--output {} is the data", output.string());
  if (exists(output) && !request.overwrite)
    refuse("{} exists; choose another --output, or pass --overwrite", output.string());
  Draft draft(request);
  draft_for_data(draft);
  if (output.has_parent_path()) create_directories(output.parent_path());
  check_draft(draft);
  if (output.empty()) return log::result(draft.text());
  write_atomically(output, {draft.text()});
  log::info("wrote {0}; read it, and then train with: trainer --config {0}", output.string());
}

}  // namespace trainer::init
