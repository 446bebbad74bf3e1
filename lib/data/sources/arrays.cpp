#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "data/sources/sources.hpp"
#include "formats/cifar.hpp"

namespace trainer::data {
namespace {

using formats::Array;

/// One input or target: the rows of one or more arrays, one array after another.
class ArrayRows {
 public:
  ArrayRows(std::vector<Array> parts, AxisOrder order)
      : parts_(std::move(parts)),
        // Arrays with fewer axes have no channels to place.
        order_(first().shape.size() > 3 ? order : AxisOrder::nchw),
        shape_(first().row_shape()) {
    if (order_ == AxisOrder::nhwc) std::rotate(shape_.begin(), shape_.end() - 1, shape_.end());
    for (const Array& part : parts_) size_ += part.rows();
  }

  const Array& first() const { return parts_[0]; }
  int64_t size() const { return size_; }
  const Shape& shape() const { return shape_; }
  void add_channel_axis() { shape_.insert(shape_.begin(), 1); }

  size_t resident_bytes() const {
    size_t bytes = 0;
    for (const Array& part : parts_) bytes += part.is_mapped ? 0 : part.data.view.size();
    return bytes;
  }

  /// In the file's own order.
  template <class T>
  std::vector<T> read(int64_t index) const {
    std::vector<T> values(element_count(shape_));
    const auto [part, row] = find(index);
    part->read_row(row, values.data());
    return values;
  }

  Image read_image(int64_t index) const {
    Image stored{shape_, read<float>(index)};
    if (order_ == AxisOrder::nhwc) return stored;
    return Image::from_planes(std::move(stored));
  }

  /// Bytes are scaled to [0, 1].
  Image read_input(int64_t index) const {
    const auto [part, row] = find(index);
    if (!part->holds_bytes()) return read_image(index);
    const bool are_planes = order_ == AxisOrder::nchw;
    if (!part->fortran_order)
      return Image::from_bytes(shape_, reinterpret_cast<const uint8_t*>(part->row_data(row)), are_planes);
    const std::vector<int64_t> values = read<int64_t>(index);
    return Image::from_bytes(shape_, std::vector<uint8_t>(values.begin(), values.end()).data(), are_planes);
  }

  std::string locate(int64_t index) const {
    const auto [part, row] = find(index);
    return fmt::format("{}, row {}", part->file.string(), row);
  }

  std::pair<const Array*, int64_t> find(int64_t index) const {
    const Array* part = parts_.data();
    for (; index >= part->rows(); ++part) index -= part->rows();
    return {part, index};
  }

 private:
  std::vector<Array> parts_;
  AxisOrder order_;
  Shape shape_;
  int64_t size_ = 0;
};

/// The arrays of each input and target, in the order of the `Usage`.
struct Arrays {
  std::vector<std::vector<Array>> inputs;
  std::vector<std::vector<Array>> targets;
};

class ArraySource : public Source {
 public:
  ArraySource(Arrays arrays, AxisOrder order, const Opening& opening) {
    for (size_t i = 0; i < arrays.inputs.size(); ++i)
      add_input(std::move(arrays.inputs[i]), opening.usage.inputs.at(i), order);
    for (std::vector<Array>& parts : arrays.targets) targets_.emplace_back(std::move(parts), order);
    for (const auto* tensors : {&inputs_, &targets_}) {
      for (const ArrayRows& rows : *tensors) check_length(rows);
    }
    if (!opening.standardizes) return;
    standardizing_ = opening.metadata;
    if (inputs_[0].shape() != Shape{std::ssize(standardizing_->means)}) {
      refuse("{}[0] is {}, but the model takes {}", inputs_[0].first().file.string(),
             to_string(inputs_[0].shape()), count_of(std::ssize(standardizing_->means), "column"));
    }
  }

  size_t resident_bytes() const override {
    size_t bytes = 0;
    for (const auto* tensors : {&inputs_, &targets_}) {
      for (const ArrayRows& rows : *tensors) bytes += rows.resident_bytes();
    }
    return bytes;
  }

  int64_t size() const override { return inputs_[0].size(); }
  Storage storage() const override { return storage_; }
  bool holds_pixels(size_t input) const override {
    return !holds_ids_[input] && inputs_[input].first().holds_bytes();
  }
  Name name(int64_t index) const override {
    const auto [part, row] = inputs_[0].find(index);
    return name_in_file(part->file, row);
  }

  Input read_input(size_t input, int64_t row) const override {
    const ArrayRows& rows = inputs_[input];
    if (holds_ids_[input]) return {rows.shape(), rows.read<int64_t>(row)};
    Image image = rows.read_input(row);
    if (standardizing_) {
      const std::vector<double> exact = rows.first().holds_bytes()
                                            ? std::vector<double>(image.values.begin(), image.values.end())
                                            : rows.read<double>(row);
      for (size_t i = 0; i < exact.size(); ++i) image.values[i] = standardizing_->standardize(exact[i], i);
    }
    return Input(std::move(image));
  }

  Image read_target(size_t target, int64_t row) const override { return targets_[target].read_image(row); }

  std::string locate_input(size_t input, int64_t row) const override { return inputs_[input].locate(row); }
  std::string locate_target(size_t target, int64_t row) const override {
    return targets_[target].locate(row);
  }

 private:
  void add_input(std::vector<Array> parts, const InputUsage& usage, AxisOrder order) {
    const bool holds_ids = usage.kind == InputUsage::Kind::ids;
    ArrayRows& rows = inputs_.emplace_back(std::move(parts), holds_ids ? AxisOrder::nchw : order);
    holds_ids_.push_back(holds_ids);
    if (!rows.first().scalar.is_integer()) {
      if (holds_ids) {
        refuse("{} holds floats, but the embedding at {} needs integer ids; save it with an integer dtype",
               rows.first().file.string(), usage.embedding);
      }
      storage_ = Storage::floats;
    }
    // A lone number is one feature, and a matrix may be a grey image.
    const bool is_grey = rows.shape().size() == 2 && usage.kind == InputUsage::Kind::image;
    if (is_grey || (rows.shape().empty() && !holds_ids)) rows.add_channel_axis();
  }

  void check_length(const ArrayRows& rows) const {
    if (rows.size() == inputs_[0].size()) return;
    refuse("{} has {}, but {} has {}", inputs_[0].first().file.string(), count_of(inputs_[0].size(), "row"),
           rows.first().file.string(), rows.size());
  }

  std::vector<ArrayRows> inputs_;
  std::vector<ArrayRows> targets_;
  std::vector<bool> holds_ids_;  ///< For each input.
  Storage storage_ = Storage::exact;
  std::optional<DatasetMetadata> standardizing_;  ///< Where the rows take the place of a table's.
};

/// For an array that looks like NxHxWxC. If it holds bytes it is surely pictures, and is refused. Other
/// numbers may really have that shape, and only get a warning.
void check_layout(const Array& inputs, const Opening& opening) {
  constexpr int64_t most_colours = 4;
  const Shape& shape = inputs.shape;
  if (shape.size() != 4 || shape[3] > most_colours || shape[1] <= most_colours || shape[2] <= most_colours)
    return;
  const std::string doubt = fmt::format(
      "{0} is {1}, which looks like NxHxWxC; set {2} nhwc, or {2} nchw if it really has {3} channels",
      inputs.file.string(), to_string(shape), opening.layout_key, shape[1]);
  if (inputs.scalar.bytes == 1 && opening.usage.convolves)
    return refuse_since_v2(opening.metadata.version, doubt);
  log::warning("{}; it is read as nchw", doubt);
}

SourcePointer open_arrays(Arrays arrays, std::optional<AxisOrder> layout, const Opening& opening) {
  for (size_t i = 0; !layout && i < arrays.inputs.size(); ++i) {
    if (opening.usage.inputs.at(i).kind != InputUsage::Kind::ids) check_layout(arrays.inputs[i][0], opening);
  }
  return std::make_shared<ArraySource>(std::move(arrays), layout.value_or(AxisOrder::nchw), opening);
}

/// An archive of one array gives it to every key, also to one that was meant for labels.
void refuse_input_as_target(const Arrays& arrays) {
  for (const std::vector<Array>& target : arrays.targets) {
    const Path& file = target[0].file;
    if (file != formats::file_of_array(file) && file == arrays.inputs[0][0].file)
      refuse("{} would be both the input and the target; for an autoencoder, set loss.target to input",
             file.string());
  }
}

/// Also adds their names to `names`, in the config's order.
std::map<std::string, Path> parse_files(const config::Value& value, const std::string& fallback,
                                        Strings& names) {
  std::map<std::string, Path> files;
  for (const auto& [name, file] : parse_named(value, fallback)) {
    files[name] = file.input_path();
    names.push_back(name);
  }
  return files;
}

SourceSettings parse_arrays(const std::function<Array(const Path&, const std::string& tensor)>& read,
                            const config::Section& keys, const char* inputs_key, const char* targets_key) {
  SourceSettings settings{.inputs = {}, .targets = {}, .targets_key = targets_key};
  const auto inputs = parse_files(keys.require(inputs_key), default_input, settings.inputs);
  std::map<std::string, Path> targets;
  if (const auto given = keys.find(targets_key))
    targets = parse_files(*given, default_target, settings.targets);
  if (const auto order = keys.find("layout"))
    settings.layout = order->word() == "nhwc" ? AxisOrder::nhwc : AxisOrder::nchw;
  settings.open = [=, layout = settings.layout](const Opening& opening) {
    Arrays arrays;
    for (const InputUsage& input : opening.usage.inputs)
      arrays.inputs.push_back({read(inputs.at(input.name), input.name)});
    for (const TargetUsage& target : opening.usage.targets)
      arrays.targets.push_back({read(targets.at(target.name), target.name)});
    refuse_input_as_target(arrays);
    return open_arrays(std::move(arrays), layout, opening);
  };
  return settings;
}

}  // namespace

SourceSettings parse_idx(const config::Section& keys, const std::string& /*split*/) {
  const auto read = [](const Path& file, const std::string& /*tensor*/) { return formats::read_idx(file); };
  return parse_arrays(read, keys, "images", "labels");
}

Strings usual_array_names(const std::string& tensor, const std::string& split) {
  Strings plain = tensor == default_input
                      ? Strings{"x", "input", "inputs", "images", "features", "data", "arr_0"}
                  : tensor == default_target ? Strings{"y", "target", "targets", "label", "labels", "arr_1"}
                                             : Strings{lowercase(tensor)};
  if (split.empty()) return plain;
  // An archive of x and x_test must never give x to another split than train.
  Strings names = split == "train" ? plain : Strings();
  for (const std::string& word : split == "val" ? Strings{"val", "valid", "validation"} : Strings{split}) {
    for (const std::string& name : plain)
      names.insert(names.end(), {fmt::format("{}_{}", name, word), fmt::format("{}_{}", word, name)});
  }
  return names;
}

SourceSettings parse_npy(const config::Section& keys, const std::string& split) {
  const auto read = [split](const Path& file, const std::string& tensor) {
    return formats::read_npy(file, usual_array_names(tensor, split));
  };
  return parse_arrays(read, keys, "inputs", "targets");
}

SourceSettings parse_cifar(const config::Section& keys, const std::string& split) {
  const Path folder = keys.require("path").input_path();
  const bool test = keys.get_or("split", split == "train" ? "train" : "test").word() == "test";
  return {[=](const Opening& opening) {
    formats::Cifar cifar = formats::read_cifar(folder, test);
    Strings& classes = opening.metadata.targets[default_target].classes;
    if (opening.is_train && classes.empty() && !opening.usage.targets.empty()) classes = cifar.class_names;
    Arrays arrays;
    arrays.inputs.emplace_back();
    arrays.targets.emplace_back();
    for (formats::ArrayPair& batch : cifar.batches) {
      arrays.inputs[0].push_back(std::move(batch.inputs));
      arrays.targets[0].push_back(std::move(batch.targets));
    }
    arrays.targets.resize(opening.usage.targets.size());
    return std::make_shared<ArraySource>(std::move(arrays), AxisOrder::nchw, opening);
  }};
}

SourcePointer open_unlabelled_array(const Array& inputs, std::optional<AxisOrder> layout,
                                    const Opening& opening) {
  return open_arrays({.inputs = {{inputs}}}, layout, opening);
}

}  // namespace trainer::data
