#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "data/source.hpp"
#include "formats/cifar.hpp"

namespace trainer::data {
namespace {

using formats::Array;

/// Pairs of arrays, one after another.
class ArraySource : public Source {
 public:
  explicit ArraySource(std::vector<formats::LabelledImages> parts) : parts_(std::move(parts)) {
    for (const auto& [inputs, targets] : parts_) {
      if (inputs.rows() != targets.rows()) {
        refuse("{} has {}, but {} has {}", inputs.file.string(), count_of(inputs.rows(), "row"),
               targets.file.string(), targets.rows());
      }
      size_ += inputs.rows();
    }
    input_shape_ = parts_[0].images.row_shape();
    // A lone number is one feature, and a matrix is a grey image.
    if (input_shape_.empty() || input_shape_.size() == 2) input_shape_.insert(input_shape_.begin(), 1);
  }

  int64_t size() const override { return size_; }
  Shape input_shape() const override { return input_shape_; }
  Shape target_shape() const override { return parts_[0].labels.row_shape(); }

  void read_input(int64_t index, float* values) const override {
    const auto [part, row] = find(index);
    const formats::Scalar& scalar = part->images.scalar;
    part->images.read_row(row, values);
    if (scalar.kind != formats::Scalar::Kind::unsigned_integer || scalar.bytes != 1) return;
    std::for_each_n(values, element_count(input_shape_), [](float& pixel) { pixel /= 255; });
  }

  void read_target(int64_t index, float* values) const override {
    const auto [part, row] = find(index);
    part->labels.read_row(row, values);
  }

  std::string locate_input(int64_t index) const override { return locate(find(index).first->images, index); }
  std::string locate_target(int64_t index) const override { return locate(find(index).first->labels, index); }
  bool stores_float_inputs() const override { return !parts_[0].images.scalar.is_integer(); }

 private:
  std::pair<const formats::LabelledImages*, int64_t> find(int64_t index) const {
    const formats::LabelledImages* part = parts_.data();
    for (; index >= part->images.rows(); ++part) index -= part->images.rows();
    return {part, index};
  }

  std::string locate(const Array& array, int64_t index) const {
    return fmt::format("{}, row {}", array.file.string(), find(index).second);
  }

  std::vector<formats::LabelledImages> parts_;
  int64_t size_ = 0;
  Shape input_shape_;
};

void warn_if_channels_last(const Array& inputs) {
  constexpr int64_t most_colours = 4;
  const Shape& shape = inputs.shape;
  if (shape.size() != 4 || shape[3] > most_colours || shape[1] <= most_colours || shape[2] <= most_colours)
    return;
  log::warning("{} is {}, which looks like NxHxWxC, but is read as NxCxHxW", inputs.file.string(),
               to_string(shape));
}

OpenSource open_pair(Array (*read)(const Path&), const config::Section& keys, const char* inputs_key,
                     const char* targets_key) {
  return [read, inputs = keys.require(inputs_key).input_path(),
          targets = keys.require(targets_key).input_path()] {
    const std::vector<formats::LabelledImages> parts{{read(inputs), read(targets)}};
    warn_if_channels_last(parts[0].images);
    return std::make_shared<const ArraySource>(parts);
  };
}

}  // namespace

OpenSource parse_idx(const config::Section& keys, const std::string& /*split*/) {
  return open_pair(formats::read_idx, keys, "images", "labels");
}

OpenSource parse_npy(const config::Section& keys, const std::string& /*split*/) {
  return open_pair(formats::read_npy, keys, "inputs", "targets");
}

OpenSource parse_cifar(const config::Section& keys, const std::string& split) {
  return [folder = keys.require("path").input_path(),
          test = keys.get("split", split == "train" ? "train" : "test").choice({"train", "test"}) == 1] {
    return std::make_shared<const ArraySource>(formats::read_cifar(folder, test));
  };
}

}  // namespace trainer::data
