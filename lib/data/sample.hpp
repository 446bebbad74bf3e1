#pragma once

#include <optional>
#include <span>

#include "data/batch.hpp"
#include "data/resample.hpp"
#include "formats/images/image.hpp"

namespace trainer::data {

/// One input of a sample: floats, or ids. An image file is decoded only when its values are wanted, and only
/// the part that crops have left.
class Input {
 public:
  explicit Input(Image image) : image_(std::move(image)) {}
  Input(formats::ImageFile file, int64_t channels);
  Input(Shape shape, std::vector<int64_t> ids) : image_{std::move(shape)}, ids_(std::move(ids)) {}

  const Shape& shape() const { return image_.shape; }
  DType dtype() const { return ids_.empty() ? DType::f32 : DType::i64; }
  Size size() const { return image_.size(); }
  /// Its floats; none if it holds ids.
  Image& image();
  const std::vector<int64_t>& ids() const { return ids_; }
  /// Its floats or ids, as they lie in a batch.
  std::span<const std::byte> bytes();

  Placement placement() const;
  void crop(const Box& box, Padding mode, const std::vector<double>& fills);
  void resize(Size size, Filter filter);

 private:
  /// Returns 8-bit pixels, which a resize reads faster than floats. Deeper ones go straight into `image_`.
  std::optional<formats::Pixels> decode();

  Image image_;  ///< Only a shape while there is a file, or if there are ids.
  std::vector<int64_t> ids_;
  std::optional<formats::ImageFile> file_;
  Size corner_{};                       ///< The top left of the part of the file that crops have left.
  std::optional<Placement> placement_;  ///< Once it has been cropped or resized.
};

/// One target of a sample.
struct Target {
  Image image;
  float padding = 0;  ///< What fills it where it is a mask, and its image is padded.

  /// A target of an image's own height and width is a mask, and follows that image's geometry.
  bool is_mask_of(const Input& input) const {
    return (image.shape.size() == 2 || image.shape.size() == 3) && image.size() == input.size();
  }
};

struct Sample {
  std::vector<Input> inputs;
  std::vector<Target> targets;

  void clear() {
    inputs.clear();
    targets.clear();
  }
};

}  // namespace trainer::data
