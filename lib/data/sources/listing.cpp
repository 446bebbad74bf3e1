#include "data/sources/listing.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/names.hpp"
#include "data/sources/folders.hpp"
#include "formats/csv.hpp"
#include "formats/images/image.hpp"

namespace trainer::data {
namespace {

std::string stem_of(const std::string& file) { return composed(file.substr(0, file.rfind('.'))); }

/// Whether a file is in a format that people often convert from.
bool is_original(const std::string& file) {
  return !formats::is_image_extension(lowercase(file.substr(file.rfind('.') + 1)), formats::DataVersion::v1);
}

/// A converted copy beside its original would count twice, and one could be trained on while the other is
/// held out.
void warn_of_copies(const Path& root, const Strings& files) {
  if (std::none_of(files.begin(), files.end(), is_original)) return;
  std::set<std::string> converted;
  for (const std::string& file : files) {
    if (!is_original(file)) converted.insert(stem_of(file));
  }
  Strings twins;
  std::copy_if(files.begin(), files.end(), std::back_inserter(twins), [&](const std::string& file) {
    return is_original(file) && converted.contains(stem_of(file));
  });
  if (twins.empty()) return;
  log::warning(
      "{}: these have a JPEG or PNG of the same name, and both are read; if that is a copy, remove one: {}",
      root.string(), join_some(twins));
}

/// A folder's images by stem.
class Stems {
 public:
  Stems(const Path& folder, std::string_view noun, formats::DataVersion version)
      : folder_(folder), noun_(noun) {
    for (std::string& file : find_images(folder, version)) {
      alike_.emplace(folded(stem_of(file)), files.size());
      files.push_back(std::move(file));
    }
  }

  /// `asker` is the file or line that names the stem, for errors.
  Path find(const std::string& stem, const std::string& asker) const {
    Strings found;
    const auto [first, end] = alike_.equal_range(folded(stem));
    for (auto entry = first; entry != end; ++entry) found.push_back(files[entry->second]);
    const auto is_other = [&](const std::string& file) { return stem_of(file) != composed(stem); };
    if (!std::all_of(found.begin(), found.end(), is_other)) std::erase_if(found, is_other);
    // People convert other formats to JPEG or PNG, and leave the original beside the copy.
    if (!std::all_of(found.begin(), found.end(), is_original)) std::erase_if(found, is_original);
    if (found.empty()) refuse("{}: {} holds no {} named {}", asker, folder_.string(), noun_, stem);
    if (found.size() > 1) refuse("{}: {} holds {}; keep one", asker, folder_.string(), join(found, " and "));
    return folder_ / found[0];
  }

  bool contains(const std::string& stem) const { return alike_.contains(folded(stem)); }

  Strings files;

 private:
  Path folder_;
  std::string_view noun_;
  std::multimap<std::string, size_t> alike_;
};

/// ASCII's unit separator, which stands between the labels of one image.
constexpr char label_separator = '\x1F';

/// Decided by the columns that hold only numbers. Nothing if there are none, and so all labels are names.
std::optional<formats::Decimal> find_decimal_of_labels(formats::CsvReader& table,
                                                       std::vector<size_t> columns) {
  while (!columns.empty() && table.next())
    std::erase_if(columns,
                  [&](size_t column) { return !formats::parse_either_number(table.cells()[column]); });
  if (columns.empty()) return std::nullopt;
  formats::DecimalFinder finder;
  for (table.rewind(); table.next();) {
    for (const size_t column : columns) finder.observe(table.cells()[column], table.line());
  }
  return finder.decide(table.file(), table.separator());
}

std::string join_labels(const formats::CsvReader& table, const std::vector<size_t>& columns) {
  Strings cells;
  for (const size_t column : columns) {
    if (cells.emplace_back(table.cells()[column]).find(label_separator) != std::string::npos &&
        columns.size() > 1)
      table.refuse_cell(column, "the cell holds a control character");
  }
  return join(cells, {&label_separator, 1});
}

void refuse_folder_of_splits(const Path& root, const Strings& classes) {
  const auto is_split = [](const std::string& name) {
    static const std::set<std::string> splits{"train", "val", "valid", "validation", "test"};
    return splits.contains(lowercase(name));
  };
  if (classes.size() > 1 && std::all_of(classes.begin(), classes.end(), is_split))
    refuse("{} holds {}, which are splits, not classes; name one of those folders", root.string(),
           join(classes));
}

}  // namespace

Listing::Listing(std::string text) : text_(std::move(text)) {
  for (size_t at = 1; at < text_.size();) {
    starts_.push_back(at);
    for (int field = 0; field < 3; ++field) at = text_.find('\0', at) + 1;
  }
}

Listing::Entry Listing::operator[](int64_t index) const {
  const std::string_view image(&text_[starts_[index]]);
  const std::string_view target(image.end() + 1);
  return {image, target, target.end() + 1};
}

std::string_view Listing::Entry::label(size_t index, size_t count) const {
  std::string_view rest = target;
  for (size_t skipped = 0; skipped < index; ++skipped) rest.remove_prefix(rest.find(label_separator) + 1);
  return index + 1 == count ? rest : rest.substr(0, rest.find(label_separator));
}

void Listing::add(const Entry& entry) {
  starts_.push_back(text_.size());
  for (const std::string_view field : {entry.image, entry.target, entry.line}) text_.append(field) += '\0';
}

Listing list_class_folders(const Path& root, formats::DataVersion version) {
  Listing listing;
  Strings classes;
  Strings loose;
  const Strings files = find_images(root, version);
  warn_of_copies(root, files);
  for (const std::string& file : files) {
    const size_t slash = file.find('/');
    if (slash == std::string::npos) {
      loose.push_back(file);
      continue;
    }
    const std::string name = composed(std::string_view(file).substr(0, slash));
    if (classes.empty() || classes.back() != name) classes.push_back(name);
    listing.add({file, name});
  }
  if (classes.empty())
    refuse("{} needs a folder of images for each class; for a flat folder, use image_list", root.string());
  refuse_folder_of_splits(root, classes);
  if (!loose.empty())
    log::warning("{}: these are in no class's folder, and are left out: {}", root.string(), join_some(loose));
  return listing;
}

Listing list_images(const Path& root, formats::DataVersion version) {
  Listing listing;
  std::set<std::string> folders;
  const Strings files = find_images(root, version);
  warn_of_copies(root, files);
  for (const std::string& file : files) {
    listing.add({file});
    if (const size_t slash = file.find('/'); slash != std::string::npos)
      folders.insert(file.substr(0, slash));
  }
  refuse_folder_of_splits(root, {folders.begin(), folders.end()});
  return listing;
}

Listing list_table(const Path& file, const Strings& label_columns, std::optional<formats::Decimal> decimal,
                   formats::DataVersion version) {
  Strings wanted = label_columns;
  wanted.insert(wanted.begin(), "path");
  formats::CsvReader table(file, {wanted, version});
  const size_t path = table.column("path");
  const std::vector<size_t> labels = table.columns(label_columns);
  if (!decimal) decimal = find_decimal_of_labels(table, labels);
  table.rewind();
  FileFinder finder(file.parent_path());
  Listing listing(decimal == formats::Decimal::comma ? "," : ".");
  while (table.next()) {
    const std::string written(table.cells()[path]);
    const std::optional<Path> image = finder.find(written);
    if (!image)
      table.refuse_cell(path, written.empty() ? "the cell is empty" : "there is no file " + written);
    listing.add({image->string(), join_labels(table, labels), std::to_string(table.line())});
  }
  if (listing.size() == 0) refuse("{} has no rows", file.string());
  return listing;
}

Listing list_masked(const Path& images, const Path& masks, std::string mask_suffix,
                    const std::optional<Path>& stems, formats::DataVersion version) {
  if (const size_t dot = mask_suffix.rfind('.');
      dot != std::string::npos &&
      formats::is_image_extension(lowercase(mask_suffix.substr(dot + 1)), version))
    mask_suffix.resize(dot);
  const Stems pictures(images, "image", version);
  const Stems labels(masks, "mask", version);
  Listing listing;
  const auto add = [&](const std::string& stem, const std::string& asker) {
    listing.add({pictures.find(stem, asker).string(), labels.find(stem + mask_suffix, asker).string()});
  };
  if (!stems) {
    std::set<std::string> seen;
    const bool holds_masks_too = !mask_suffix.empty() && same_file(images, masks);
    for (const std::string& file : pictures.files) {
      if (holds_masks_too && folded(stem_of(file)).ends_with(folded(mask_suffix))) continue;
      if (seen.insert(stem_of(file)).second) add(stem_of(file), (images / file).string());
    }
    if (listing.size() == 0) refuse("{} holds only masks", images.string());
    return listing;
  }
  int64_t line = 0;
  for (const std::string& written : split(decode_text(read_file(*stems), *stems), '\n')) {
    const std::string stem(trim(written));
    ++line;
    if (stem.empty()) continue;
    add(pictures.contains(stem) ? stem : stem_of(stem), fmt::format("{}, line {}", stems->string(), line));
  }
  if (listing.size() == 0) refuse("{} is empty", stems->string());
  return listing;
}

}  // namespace trainer::data
