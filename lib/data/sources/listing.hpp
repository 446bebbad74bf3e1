#pragma once

#include <optional>

#include "base/files.hpp"
#include "base/text.hpp"
#include "formats/csv_numbers.hpp"
#include "formats/data_version.hpp"

namespace trainer::data {

/// A source's image files. It is one string, which keeps millions small and lets them travel between ranks.
class Listing {
 public:
  struct Entry {
    std::string_view image;
    std::string_view target;  ///< Its labels, a mask's path, or the name for a prediction.
    std::string_view line;    ///< Of the file that lists it; in `predict`, its input's position.

    /// One of the `count` labels that `list_table` put in `target`.
    std::string_view label(size_t index, size_t count) const;
  };

  Listing() = default;
  explicit Listing(std::string text);

  const std::string& text() const { return text_; }
  /// Of labels that are numbers.
  formats::Decimal decimal() const {
    return text_.starts_with(',') ? formats::Decimal::comma : formats::Decimal::point;
  }
  int64_t size() const { return std::ssize(starts_); }
  Entry operator[](int64_t index) const;
  void add(const Entry& entry);

 private:
  std::string text_ = ".";  ///< The decimal mark, and then the entries.
  std::vector<size_t> starts_;
};

/// A folder for each class. The paths are relative to `root`.
Listing list_class_folders(const Path& root, formats::DataVersion version);
/// All images under `root`, for a model that needs no labels.
Listing list_images(const Path& root, formats::DataVersion version);
/// The `path` column of a CSV, with the cells of `label_columns`.
Listing list_table(const Path& file, const Strings& label_columns, std::optional<formats::Decimal> decimal,
                   formats::DataVersion version);
/// Pairs images with masks by stem: all, or those that the file `stems` names. A mask's stem is its image's,
/// followed by the suffix.
Listing list_masked(const Path& images, const Path& masks, std::string mask_suffix,
                    const std::optional<Path>& stems, formats::DataVersion version);

}  // namespace trainer::data
