#include "support/images.hpp"

// clang-format off
#include <cstdio>  // jpeglib.h uses FILE without including it.
#include <jpeglib.h>
#include <png.h>
// clang-format on

#include <array>

#include "support/checks.hpp"

namespace trainer::test {

formats::Pixels picture(int64_t height, int64_t width, int64_t channels, int shade) {
  formats::Pixels pixels(height, width, channels);
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      for (int64_t c = 0; c < channels; ++c)
        pixels.at(y, x)[c] = (shade + 100 * y / height + 50 * x / width + 20 * c) % 256;
    }
  }
  return pixels;
}

std::string png(const formats::Pixels& pixels, const std::vector<uint8_t>& palette) {
  constexpr std::array<png_uint_32, 4> by_channels{PNG_FORMAT_GRAY, PNG_FORMAT_GA, PNG_FORMAT_RGB,
                                                   PNG_FORMAT_RGBA};
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(pixels.width),
                  .height = static_cast<png_uint_32>(pixels.height),
                  .format = palette.empty() ? by_channels[pixels.channels - 1] : PNG_FORMAT_RGB_COLORMAP,
                  .colormap_entries = static_cast<png_uint_32>(palette.size() / 3)};
  png_alloc_size_t size = 2 * pixels.values.size() + 2000;
  std::string bytes(size, '\0');
  REQUIRE(png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.values.data(), 0,
                                    palette.data()) == 1);
  return bytes.substr(0, size);
}

std::string jpeg(const formats::Pixels& pixels, const JpegOptions& options) {
  jpeg_compress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  std::vector<unsigned char> bytes(2 * pixels.values.size() + 2000);
  unsigned char* start = bytes.data();
  unsigned long size = bytes.size();
  jpeg_mem_dest(&info, &start, &size);
  info.image_height = pixels.height;
  info.image_width = pixels.width;
  info.input_components = static_cast<int>(pixels.channels);
  info.in_color_space = pixels.channels == 1 ? JCS_GRAYSCALE : pixels.channels == 3 ? JCS_RGB : JCS_CMYK;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, 98, TRUE);
  if (options.progressive) jpeg_simple_progression(&info);
  jpeg_start_compress(&info, TRUE);
  if (options.orientation > 0) {
    const std::string exif = std::string("Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0", 24) +
                             static_cast<char>(options.orientation) + std::string(7, '\0');
    jpeg_write_marker(&info, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(exif.data()), exif.size());
  }
  for (int64_t y = 0; y < pixels.height; ++y) {
    auto* row = const_cast<uint8_t*>(pixels.at(y));
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  return {start, start + size};
}

}  // namespace trainer::test
