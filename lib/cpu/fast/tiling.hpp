#pragma once

#include <array>
#include <vector>

#include "cpu/fast/geometry.hpp"
#include "cpu/simd/kernels.hpp"

namespace trainer::cpu {

inline constexpr int patch_size = 6;
inline constexpr int spectrum_size = patch_size * patch_size;

/// Covers images with Winograd's tiles. A dilated filter combines only pixels that are a multiple of `step`
/// apart, so a tile is made of such pixels.
class Tiling {
 public:
  Tiling(const Images& images, const graph::Window& window)
      : images_(images.count), step_(window.dilation), tile_size_(patch_size + 1 - window.size[0]) {
    for (size_t axis = 0; axis < 2; ++axis) {
      for (int64_t position = 0; position < images.size[axis]; ++position) {
        if (position / step_[axis] % tile_size_ == 0) starts_[axis].push_back(position);
      }
    }
  }

  int64_t count() const { return images_ * std::ssize(starts_[0]) * std::ssize(starts_[1]); }

  const simd::WinogradTransforms& transforms() const {
    return tile_size_ == 4 ? simd::kernels()->winograd_3x3 : simd::kernels()->winograd_5x5;
  }

  /// Pointers to the pixels of a tile. Those outside the image point to `outside`.
  template <class T>
  std::array<T*, spectrum_size> tile(int64_t number, const Images& images, T* data, T* outside) const {
    return tile_size_ == 4 ? square<4>(number, {}, images, data, outside)
                           : square<2>(number, {}, images, data, outside);
  }

  /// The same for a square that starts `before` pixels above and to the left of the tile.
  template <int size, class T>
  std::array<T*, spectrum_size> square(int64_t tile, const graph::Extent& before, const Images& images,
                                       T* data, T* outside) const {
    const int64_t line = tile / std::ssize(starts_[1]);
    const int64_t image = line / std::ssize(starts_[0]);
    const int64_t top = starts_[0][line - image * std::ssize(starts_[0])] - before[0];
    const int64_t left = starts_[1][tile - line * std::ssize(starts_[1])] - before[1];
    std::array<T*, spectrum_size> pixels;
    for (int i = 0; i < size; ++i) {
      const int64_t row = top + i * step_[0];
      const int64_t width = row >= 0 && row < images.size[0] ? images.size[1] : 0;
      const int64_t start = image * images.image_stride() + row * images.row_stride();
      for (int j = 0; j < size; ++j) {
        const int64_t column = left + j * step_[1];
        pixels[i * size + j] =
            column >= 0 && column < width ? data + (start + column * images.channels) : outside;
      }
    }
    return pixels;
  }

 private:
  int64_t images_;
  graph::Extent step_;
  int64_t tile_size_;
  std::array<std::vector<int64_t>, 2> starts_;
};

}  // namespace trainer::cpu
