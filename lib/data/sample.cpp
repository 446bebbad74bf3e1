#include "data/sample.hpp"

#include <algorithm>
#include <utility>

namespace trainer::data {

Input::Input(formats::ImageFile file, int64_t channels)
    : image_{{channels, file.height(), file.width()}}, file_(std::move(file)) {}

std::optional<formats::Pixels> Input::decode() {
  if (!file_) return std::nullopt;
  formats::AnyPixels pixels =
      std::exchange(file_, std::nullopt)
          ->decode({corner_[0], corner_[1], image_.height(), image_.width()}, image_.channels());
  if (auto* bytes = std::get_if<formats::Pixels>(&pixels)) return std::move(*bytes);
  image_.values = std::move(std::get<formats::DeepPixels>(pixels).values);
  return std::nullopt;
}

Image& Input::image() {
  if (const auto pixels = decode()) {
    image_.values.resize(pixels->values.size());
    std::transform(pixels->values.begin(), pixels->values.end(), image_.values.begin(),
                   [](uint8_t value) { return static_cast<float>(value) / UINT8_MAX; });
  }
  return image_;
}

std::span<const std::byte> Input::bytes() {
  return ids_.empty() ? std::as_bytes(std::span(image().values)) : std::as_bytes(std::span(ids_));
}

Placement Input::placement() const {
  if (placement_ || shape().size() != 3) return placement_.value_or(Placement());
  return {size(), {}, {static_cast<double>(size()[0]), static_cast<double>(size()[1])}};
}

void Input::crop(const Box& box, Padding mode, const std::vector<double>& fills) {
  Placement& placed = placement_.emplace(placement());
  for (size_t axis = 0; axis < 2; ++axis) {
    const double scale = placed.size[axis] / static_cast<double>(size()[axis]);
    placed.corner[axis] += scale * static_cast<double>(axis == 0 ? box.top : box.left);
    placed.size[axis] = scale * static_cast<double>(axis == 0 ? box.height : box.width);
  }
  const bool is_inside = box.top >= 0 && box.left >= 0 && box.top + box.height <= image_.height() &&
                         box.left + box.width <= image_.width();
  if (!file_ || !is_inside) return data::crop(image(), box, mode, fills);
  corner_ = {corner_[0] + box.top, corner_[1] + box.left};
  image_.shape = {image_.channels(), box.height, box.width};
}

void Input::resize(Size size, Filter filter) {
  if (size == image_.size()) return;
  placement_ = placement();
  const auto pixels = decode();
  image_ = pixels ? resample(*pixels, size, filter) : resample(image_, size, filter);
}

}  // namespace trainer::data
