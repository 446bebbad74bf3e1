#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "data/sources/sources.hpp"
#include "formats/cifar.hpp"

namespace trainer::data {
namespace {

using formats::Array;

/// Pairs of arrays, one after another. Labels without a shape are none.
class ArraySource : public Source {
 public:
  explicit ArraySource(std::vector<formats::ArrayPair> parts) : parts_(std::move(parts)) {
    for (const auto& [inputs, targets] : parts_) {
      if (!targets.shape.empty() && inputs.rows() != targets.rows()) {
        refuse("{} has {}, but {} has {}", inputs.file.string(), count_of(inputs.rows(), "row"),
               targets.file.string(), targets.rows());
      }
      size_ += inputs.rows();
    }
    input_shape_ = parts_[0].inputs.row_shape();
    // A lone number is one feature, and a matrix is a grey image.
    if (input_shape_.empty() || input_shape_.size() == 2) input_shape_.insert(input_shape_.begin(), 1);
  }

  int64_t size() const override { return size_; }
  Storage storage() const override {
    return parts_[0].inputs.scalar.is_integer() ? Storage::exact : Storage::floats;
  }

  Input read_input(int64_t index) const override {
    const auto [part, row] = find(index);
    const formats::Scalar& scalar = part->inputs.scalar;
    Grid planes = Grid::blank(input_shape_);
    part->inputs.read_row(row, planes.values.data());
    if (scalar.kind == formats::Scalar::Kind::unsigned_integer && scalar.bytes == 1) {
      for (float& pixel : planes.values) pixel /= UINT8_MAX;
    }
    return Input(Grid::from_planes(std::move(planes)));
  }

  Grid read_target(int64_t index) const override {
    const auto [part, row] = find(index);
    if (part->targets.shape.empty()) return no_target();
    Grid planes = Grid::blank(part->targets.row_shape());
    part->targets.read_row(row, planes.values.data());
    return Grid::from_planes(std::move(planes));
  }

  std::string locate_input(int64_t index) const override { return locate(find(index).first->inputs, index); }
  std::string locate_target(int64_t index) const override {
    return locate(find(index).first->targets, index);
  }

 private:
  std::pair<const formats::ArrayPair*, int64_t> find(int64_t index) const {
    const formats::ArrayPair* part = parts_.data();
    for (; index >= part->inputs.rows(); ++part) index -= part->inputs.rows();
    return {part, index};
  }

  std::string locate(const Array& array, int64_t index) const {
    return fmt::format("{}, row {}", array.file.string(), find(index).second);
  }

  std::vector<formats::ArrayPair> parts_;
  int64_t size_ = 0;
  Shape input_shape_;
};

SourcePointer open_pair(const formats::ArrayPair& pair) {
  constexpr int64_t most_colours = 4;
  const Shape& shape = pair.inputs.shape;
  if (shape.size() == 4 && shape[3] <= most_colours && shape[1] > most_colours && shape[2] > most_colours) {
    log::warning("{} is {}, which looks like NxHxWxC, but is read as NxCxHxW", pair.inputs.file.string(),
                 to_string(shape));
  }
  return std::make_shared<ArraySource>(std::vector{pair});
}

SourceSettings parse_pair(Array (*read)(const Path&), const config::Section& keys, const char* inputs_key,
                          const char* targets_key) {
  return {[read, inputs = keys.require(inputs_key).input_path(),
           targets = keys.require(targets_key).input_path()](const Opening& /*opening*/) {
    return open_pair({read(inputs), read(targets)});
  }};
}

}  // namespace

SourceSettings parse_idx(const config::Section& keys, const std::string& /*split*/) {
  return parse_pair(formats::read_idx, keys, "images", "labels");
}

SourceSettings parse_npy(const config::Section& keys, const std::string& /*split*/) {
  return parse_pair(formats::read_npy, keys, "inputs", "targets");
}

SourceSettings parse_cifar(const config::Section& keys, const std::string& split) {
  const Path folder = keys.require("path").input_path();
  const bool test = keys.get("split", split == "train" ? "train" : "test").choice({"train", "test"}) == 1;
  return {[=](const Opening& opening) {
    formats::Cifar cifar = formats::read_cifar(folder, test);
    if (opening.is_train && opening.legend.classes.empty()) opening.legend.classes = cifar.class_names;
    return std::make_shared<ArraySource>(std::move(cifar.batches));
  }};
}

SourcePointer open_unlabelled_array(const Array& inputs) { return open_pair({inputs}); }

}  // namespace trainer::data
