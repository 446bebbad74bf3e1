#pragma once

#include <functional>
#include <map>
#include <memory>

#include "config/reader.hpp"
#include "data/metadata.hpp"
#include "data/model_hints.hpp"
#include "data/source.hpp"
#include "data/sources/listing.hpp"
#include "data/text/records.hpp"
#include "data/usage.hpp"
#include "formats/array.hpp"
#include "formats/csv_numbers.hpp"

namespace trainer::data {

using SourcePointer = std::shared_ptr<Source>;

using formats::AxisOrder;

/// What fills the gaps in a table's inputs.
enum class Missing { error, mean, median };

/// What a source is opened with.
struct Opening {
  DatasetMetadata& metadata;
  bool is_train = false;  ///< Only train adds to `metadata`.
  Usage usage;
  bool standardizes = false;
  Listing listing;
  Strings model_classes;                    ///< See ModelHints.
  std::string_view layout_key = "layout:";  ///< How the user would set it, for messages.
  Missing missing = Missing::error;
  Strings group_columns;  ///< Those by which holdouts keep samples together.
  bool labels_as_names = false;
};

/// A source as the config gives it. Parsing one touches no file.
struct SourceSettings {
  std::function<SourcePointer(Opening)> open;
  /// Finds the files of a source that may have many. One rank does that for all.
  std::function<Listing(const Usage&, DataVersion)> list;
  Strings inputs{default_input};
  Strings targets{default_target};
  std::string targets_key;  ///< The key that gives `targets`, for the error where there are none.
  bool skips_unreadable = false;
  bool has_masks = false;
  std::optional<bool> standardizes;
  std::optional<Missing> missing;
  std::optional<formats::DateOrder> date_order;
  Path table;  ///< The CSV file that has a row for each sample, if there is one.
  std::optional<AxisOrder> layout;
  std::map<int64_t, int64_t> mask_values;
  // For text.
  std::optional<int64_t> max_length;
  TextFields text_fields;
  /// Opens files for `predict`, and reads them as this source reads its own.
  std::function<SourcePointer(const std::vector<Path>&, const Usage&, bool classifies)> open_text;
};

/// What a source of text needs to know beside its own keys.
struct SourceContext {
  std::string split;
  const ModelHints& hints;
  // The other splits follow train in these.
  std::optional<int64_t> train_length;
  TextFields train_fields;
};

/// A map of named tensors, or one value, which gets the name `fallback`.
std::vector<std::pair<std::string, config::Value>> parse_named(const config::Value& value,
                                                               const std::string& fallback);

// arrays.cpp
SourceSettings parse_idx(const config::Section& keys, const std::string& split);
SourceSettings parse_cifar(const config::Section& keys, const std::string& split);
SourceSettings parse_npy(const config::Section& keys, const std::string& split);
/// What people call the array for that input or target in an .npz archive. `split` may be empty.
Strings usual_array_names(const std::string& tensor, const std::string& split);
SourcePointer open_unlabelled_array(const formats::Array& inputs, std::optional<AxisOrder> layout,
                                    const Opening& opening);

// images.cpp
SourceSettings parse_image_folder(const config::Section& keys, const std::string& split);
SourceSettings parse_image_list(const config::Section& keys, const std::string& split);
SourceSettings parse_segmentation(const config::Section& keys, const std::string& split);
SourcePointer open_unlabelled_images(Listing listing, int64_t channels, DataVersion version);

// csv.cpp
SourceSettings parse_csv(const config::Section& keys, const std::string& split);
SourcePointer open_unlabelled_table(const Path& file, std::optional<formats::Decimal> decimal,
                                    std::optional<formats::DateOrder> date_order, const Opening& opening);
/// Nothing if the config leaves it to the file's numbers.
std::optional<formats::Decimal> parse_decimal_mark(const config::Section& keys);

// text.cpp
SourceSettings parse_text(const config::Section& keys, const SourceContext& context);
SourceSettings parse_tokens(const config::Section& keys, const SourceContext& context);

// synthetic.cpp
SourceSettings parse_synthetic(const config::Section& keys, const std::string& split);

}  // namespace trainer::data
