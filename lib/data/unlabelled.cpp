#include "data/unlabelled.hpp"

#include "data/dataset.hpp"
#include "data/sources/folders.hpp"

namespace trainer::data {
namespace {

enum class FileKind { folder, image, image_list, table, npy, idx };

std::optional<TensorSpec> find_input(const DatasetMetadata& metadata, const std::string& name) {
  for (const TensorSpec& input : metadata.inputs) {
    if (input.name == name) return input;
  }
  return std::nullopt;
}

FileKind kind_of(const Path& path, const std::optional<TensorSpec>& trained_on) {
  std::error_code error;
  const auto status = std::filesystem::status(formats::file_of_array(path), error);
  if (error) refuse("cannot read {}: {}", path.string(), error.message());
  if (is_directory(status)) return FileKind::folder;
  const std::string extension = lowercase(formats::file_of_array(path).extension().string());
  if (extension == ".npy" || extension == ".npz") return FileKind::npy;
  if (extension == ".csv" || extension == ".tsv" || extension == ".txt")
    return trained_on && trained_on->is_image() ? FileKind::image_list : FileKind::table;
  const bool is_idx = matches_glob("*idx[0-9]-ubyte*", path.filename().string()) || extension == ".idx";
  return is_idx ? FileKind::idx : FileKind::image;
}

Path without_extension(Path path) { return path.replace_extension(); }

/// Compares the rank and the channels, which no transform changes. Sequences may have any length.
bool can_stand_for(const Input& input, const TensorSpec& trained_on) {
  const Shape& shape = trained_on.shape;
  if (input.dtype() != trained_on.dtype || input.shape().size() != shape.size()) return false;
  return trained_on.holds_ids() || shape.empty() || shape.size() == 2 || input.shape()[0] == shape[0];
}

}  // namespace

Listing Unlabelled::list(const Files& files, const DatasetMetadata& metadata) {
  Listing listing;
  for (size_t position = 0; position < files.paths.size(); ++position) {
    const Path& path = files.paths[position];
    const std::string tag = std::to_string(position);
    const FileKind kind = kind_of(path, find_input(metadata, files.usage.name));
    if (kind == FileKind::image) listing.add({path.string(), path.filename().string(), tag});
    for (const std::string& file : kind == FileKind::folder ? find_images(path, metadata.version) : Strings())
      listing.add({(path / file).string(), file, tag});
    if (kind != FileKind::image_list) continue;
    const Listing listed = list_table(path, {}, std::nullopt, metadata.version);
    for (int64_t i = 0; i < listed.size(); ++i)
      listing.add({listed[i].image, Path(listed[i].image).filename().string(), tag});
  }
  return listing;
}

Unlabelled::Unlabelled(std::vector<Files> inputs, DatasetMetadata metadata, const Options& options) {
  for (Files& files : inputs) {
    const OpenInput& input = inputs_.emplace_back(open(std::move(files), metadata, options));
    if (input.files.images.size() > 0) storage_ = Storage::images;
    if (input.rows.size() == inputs_[0].rows.size()) continue;
    refuse("{} has {}, but {} has {}", inputs_[0].files.usage.name,
           count_of(std::ssize(inputs_[0].rows), "sample"), input.files.usage.name, input.rows.size());
  }
}

Unlabelled::OpenInput Unlabelled::open(Files files, DatasetMetadata& metadata, const Options& options) {
  OpenInput input{.trained_on = find_input(metadata, files.usage.name)};
  const bool is_grey =
      input.trained_on && !input.trained_on->shape.empty() && input.trained_on->shape[0] == 1;
  input.images = open_unlabelled_images(files.images, is_grey ? 1 : 3, metadata.version);
  const Opening opening{.metadata = metadata,
                        .usage = {.inputs = {files.usage}},
                        .standardizes = options.standardizes,
                        .layout_key = "--layout",
                        .missing = options.missing};
  int64_t image = 0;
  for (size_t position = 0; position < files.paths.size(); ++position) {
    const Path& path = files.paths[position];
    const FileKind kind = kind_of(path, input.trained_on);
    if (kind == FileKind::folder || kind == FileKind::image || kind == FileKind::image_list) {
      input.sources.push_back(input.images);
      for (; image < files.images.size() && files.images[image].line == std::to_string(position); ++image)
        input.rows.push_back({position, image});
      continue;
    }
    if (kind == FileKind::table && metadata.features.empty())
      refuse("{}: the model was not trained on a table, so its inputs have no names; give an npy file",
             path.string());
    const SourcePointer source = input.sources.emplace_back(
        kind == FileKind::table
            ? open_unlabelled_table(path, options.decimal, options.date_order, opening)
            : open_unlabelled_array(kind == FileKind::npy
                                        ? formats::read_npy(path, usual_array_names(files.usage.name, ""))
                                        : formats::read_idx(path),
                                    options.layout, opening));
    source->load(metadata, nullptr);
    for (int64_t row = 0; row < source->size(); ++row) input.rows.push_back({position, row});
  }
  input.files = std::move(files);
  return input;
}

Unlabelled::Name Unlabelled::name(size_t input, int64_t index) const {
  const OpenInput& opened = inputs_[input];
  const auto [position, row] = opened.rows[index];
  if (opened.sources[position] == opened.images) {
    const Listing::Entry entry = opened.files.images[row];
    return {std::string(entry.image), without_extension(entry.target)};
  }
  return opened.sources[position]->name(row);
}

void Unlabelled::keep(const std::vector<uint32_t>& indices) {
  for (OpenInput& input : inputs_) {
    for (size_t i = 0; i < indices.size(); ++i) input.rows[i] = input.rows[indices[i]];
    input.rows.resize(indices.size());
  }
}

Input Unlabelled::read_input(size_t input, int64_t index) const {
  const OpenInput& opened = inputs_[input];
  const Source& source = *opened.sources[opened.rows[index].path];
  Input values = source.read_input(0, opened.rows[index].row);
  if (opened.trained_on && !can_stand_for(values, *opened.trained_on)) {
    refuse("{} is {}, but the model takes {}{}{}", locate_input(input, index), to_string(values.shape()),
           to_string(opened.trained_on->shape), opened.trained_on->holds_ids() ? " ids" : "",
           inputs_.size() > 1 ? " as " + opened.trained_on->name : "");
  }
  if (source.storage() != Storage::floats) return values;
  if (const auto error = find_non_finite(values, *this, input, index)) throw InputError(*error);
  return values;
}

}  // namespace trainer::data
