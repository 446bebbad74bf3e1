#include <algorithm>
#include <numeric>

#include "data/sources/labels.hpp"

namespace trainer::data {
namespace {

/// Images without targets. Only their paths are kept in memory.
class Images : public Source {
 public:
  Images(Path root, Listing listing, int64_t channels, DataVersion version)
      : root_(std::move(root)), listing_(std::move(listing)), version_(version), channels_(channels) {}

  int64_t size() const override { return listing_.size(); }
  Storage storage() const override { return Storage::images; }
  Input read_input(size_t input, int64_t row) const override {
    return {formats::ImageFile(locate_input(input, row), version_), channels_};
  }
  Image read_target(size_t /*target*/, int64_t /*row*/) const override {
    throw std::logic_error("these images have no targets");
  }
  std::string locate_input(size_t /*input*/, int64_t row) const override {
    return (root_ / listing_[row].image).string();
  }
  std::string locate_target(size_t /*target*/, int64_t row) const override { return locate_input(0, row); }

  Name name(int64_t row) const override {
    const Path image = listing_[row].image;
    return {locate_input(0, row), (root_.empty() ? image.filename() : Path(image)).replace_extension()};
  }

 protected:
  Path root_;
  Listing listing_;
  DataVersion version_;

 private:
  int64_t channels_;
};

/// Images whose labels are the names of their folders, or the cells of `table`.
class LabelledImages : public Images {
 public:
  LabelledImages(Path root, Path table, const TargetColumns& columns, int64_t channels, bool has_tags,
                 Opening opening)
      : Images(std::move(root), std::move(opening.listing), channels, opening.metadata.version),
        table_(std::move(table)) {
    const Strings listed = columns.in_use(opening.usage);
    size_t position = 0;
    for (TargetUsage target : opening.usage.targets) {
      const Strings& own = columns.columns.at(target.name);
      if (opening.is_train && own != Strings{"label"}) opening.metadata.targets[target.name].columns = own;
      TargetValues& values = targets_.emplace_back();
      const TargetMetadata& known = opening.metadata.targets[target.name];
      if (own.size() == 1 && (has_tags || known.is_multi_label)) {
        values.tags = encode_tags(labels(listed, position++), target, opening);
        values.tag_count = std::ssize(known.classes);
        continue;
      }
      // Only a target of one column can hold names.
      if (own.size() > 1) target.kind = TargetUsage::Kind::values;
      while (values.columns.size() < own.size())
        values.columns.push_back(encode_labels(labels(listed, position++), target, opening));
    }
  }

  Image read_target(size_t target, int64_t row) const override {
    const auto& [columns, tags, tag_count] = targets_[target];
    if (tag_count > 0) {
      Image flags = Image::blank({tag_count});
      for (const uint32_t tag : tags[row]) flags.values[tag] = 1;
      return flags;
    }
    Image values = Image::blank(columns.size() == 1 ? Shape() : Shape{std::ssize(columns)});
    for (size_t i = 0; i < columns.size(); ++i) values.values[i] = columns[i][row];
    return values;
  }

  std::string locate_target(size_t /*target*/, int64_t row) const override { return locate_row(row); }

 private:
  /// It has columns or tags.
  struct TargetValues {
    std::vector<std::vector<float>> columns;
    std::vector<Indices> tags;  ///< For each row.
    int64_t tag_count = 0;
  };

  std::string locate_row(int64_t row) const {
    return table_.empty() ? (root_ / listing_[row].target).string()
                          : fmt::format("{}, line {}", table_.string(), listing_[row].line);
  }

  /// One of the `listed` columns.
  Labels labels(const Strings& listed, size_t position) const {
    const size_t count = listed.size();
    const std::string column = count == 1 ? "" : ", column " + listed[position];
    return {.count = listing_.size(),
            .text = [this, position, count](int64_t row) { return listing_[row].label(position, count); },
            .locate = [this, column](int64_t row) { return locate_row(row) + column; },
            .decimal = listing_.decimal(),
            .are_names = table_.empty()};
  }

  Path table_;
  std::vector<TargetValues> targets_;
};

class MaskedImages : public Images {
 public:
  MaskedImages(Path folder, int64_t channels, const std::map<int64_t, int64_t>& mask_values, Opening opening)
      : Images("", std::move(opening.listing), channels, opening.metadata.version),
        folder_(std::move(folder)),
        classes_(UINT16_MAX + 1) {
    std::iota(classes_.begin(), classes_.end(), 0);
    for (const auto& [stored, meant] : mask_values) classes_[stored] = static_cast<float>(meant);
  }

  Image read_target(size_t /*target*/, int64_t row) const override {
    const formats::Mask mask = formats::ImageFile(locate_target(0, row), version_).decode_mask();
    Image target = Image::blank({mask.height, mask.width});
    std::transform(mask.values.begin(), mask.values.end(), target.values.begin(),
                   [this](uint16_t value) { return classes_[value]; });
    return target;
  }

  std::string locate_target(size_t /*target*/, int64_t row) const override {
    return std::string(listing_[row].target);
  }

  Name name(int64_t row) const override {
    return {locate_input(0, row), Path(listing_[row].image).lexically_relative(folder_).replace_extension()};
  }

 private:
  Path folder_;
  std::vector<float> classes_;  ///< For each value that a file can hold.
};

int64_t parse_channels(const config::Section& keys) {
  const config::Value channels = keys.get("channels");
  if (channels.integer(1, 3) == 2) channels.refuse("must be 1 for grey or 3 for RGB");
  return channels.integer(1);
}

TargetColumns label_column() {
  TargetColumns label;
  label.names = {default_target};
  label.columns[default_target] = {"label"};
  return label;
}

bool parse_skipping(const config::Section& keys) { return keys.get("skip_unreadable").boolean(); }

}  // namespace

SourceSettings parse_image_folder(const config::Section& keys, const std::string& /*split*/) {
  const Path root = keys.require("path").input_path();
  return {.open =
              [root, channels = parse_channels(keys)](Opening opening) {
                return std::make_shared<LabelledImages>(root, "", label_column(), channels, false,
                                                        std::move(opening));
              },
          .list =
              [root](const Usage& usage, DataVersion version) {
                return usage.targets.empty() ? list_images(root, version) : list_class_folders(root, version);
              },
          .skips_unreadable = parse_skipping(keys)};
}

SourceSettings parse_image_list(const config::Section& keys, const std::string& /*split*/) {
  const Path file = keys.require("path").input_path();
  const auto given = keys.find("target");
  const TargetColumns targets = given ? TargetColumns(*given) : label_column();
  const auto multi_label = keys.find("multi_label");
  return {.open =
              [file, targets, channels = parse_channels(keys),
               has_tags = multi_label && multi_label->boolean()](Opening opening) {
                return std::make_shared<LabelledImages>("", file, targets, channels, has_tags,
                                                        std::move(opening));
              },
          .list =
              [file, targets, decimal = parse_decimal_mark(keys)](const Usage& usage, DataVersion version) {
                return list_table(file, targets.in_use(usage), decimal, version);
              },
          .targets = targets.names,
          .skips_unreadable = parse_skipping(keys),
          .table = file};
}

SourceSettings parse_segmentation(const config::Section& keys, const std::string& /*split*/) {
  const Path images = keys.require("images").input_path();
  const Path masks = keys.require("masks").input_path();
  std::optional<Path> stems;
  if (const auto list = keys.find("list")) stems = list->input_path();
  std::string suffix;
  if (const auto given = keys.find("mask_suffix")) suffix = given->text();
  std::map<int64_t, int64_t> mask_values;
  if (const auto pairs = keys.find("mask_values")) mask_values = pairs->integer_map(0, UINT16_MAX);
  return {.open =
              [images, mask_values, channels = parse_channels(keys)](Opening opening) {
                return std::make_shared<MaskedImages>(images, channels, mask_values, std::move(opening));
              },
          .list = [=](const Usage& /*usage*/,
                      DataVersion version) { return list_masked(images, masks, suffix, stems, version); },
          .skips_unreadable = parse_skipping(keys),
          .has_masks = true,
          .mask_values = mask_values};
}

SourcePointer open_unlabelled_images(Listing listing, int64_t channels, DataVersion version) {
  return std::make_shared<Images>("", std::move(listing), channels, version);
}

}  // namespace trainer::data
