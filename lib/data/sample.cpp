#include "data/sample.hpp"

#include <algorithm>
#include <utility>

namespace trainer::data {

Input::Input(formats::ImageFile file, int64_t channels)
    : grid_{{channels, file.height(), file.width()}}, file_(std::move(file)) {}

formats::Pixels Input::decode() {
  return std::exchange(file_, std::nullopt)
      ->decode({corner_[0], corner_[1], grid_.height(), grid_.width()}, grid_.channels());
}

Grid& Input::grid() {
  if (!file_) return grid_;
  const formats::Pixels pixels = decode();
  grid_.values.resize(pixels.values.size());
  std::transform(pixels.values.begin(), pixels.values.end(), grid_.values.begin(),
                 [](uint8_t value) { return static_cast<float>(value) / UINT8_MAX; });
  return grid_;
}

void Input::crop(const Box& box, Padding mode, const std::vector<double>& fills) {
  const bool is_inside = box.top >= 0 && box.left >= 0 && box.top + box.height <= grid_.height() &&
                         box.left + box.width <= grid_.width();
  if (!file_ || !is_inside) return data::crop(grid(), box, mode, fills);
  corner_ = {corner_[0] + box.top, corner_[1] + box.left};
  grid_.shape = {grid_.channels(), box.height, box.width};
}

void Input::resize(Size size, Filter filter) {
  if (size != grid_.size()) grid_ = file_ ? resample(decode(), size, filter) : resample(grid_, size, filter);
}

}  // namespace trainer::data
