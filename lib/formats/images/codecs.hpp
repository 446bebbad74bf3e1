#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "formats/data_version.hpp"
#include "formats/images/raster.hpp"

/// Decoders that return images as stored, before any EXIF rotation. Their errors give the cause, and the
/// caller adds the file's name.
namespace trainer::formats {

struct ImageHeader {
  int64_t height = 0;
  int64_t width = 0;
  double least_bytes = 0;  ///< The smallest size that a valid file with this many pixels could have.
  /// The metadata that may give an orientation, in order of precedence.
  std::optional<int> orientation;
  std::string exif;
  std::string xmp;
};

/// One image format. Only the first frame or page of a file is read.
struct Codec {
  bool (*matches)(std::string_view bytes);
  ImageHeader (*read_header)(std::string_view bytes, DataVersion version);
  /// RGB, with any alpha dropped.
  AnyPixels (*decode)(std::string_view bytes, const Box& box, DataVersion version);
  /// The stored grey levels or palette indices, unconverted.
  Mask (*decode_mask)(std::string_view bytes);
};

extern const Codec jpeg_codec;
extern const Codec png_codec;
extern const Codec webp_codec;
extern const Codec gif_codec;
extern const Codec tiff_codec;
extern const Codec bmp_codec;

inline constexpr std::string_view exif_prefix{"Exif\0\0", 6};

/// EXIF's code, from 1 for upright to 8, as Pillow's `exif_transpose` finds it.
int orientation_of(const ImageHeader& header, DataVersion version);

/// Of one channel or three.
std::string encode_png(const Pixels& pixels);
/// The colour of a class in Pascal VOC's palette.
std::array<uint8_t, 3> colour_of_class(uint8_t index);
/// With that palette, or as 16-bit grey if a class is past 255.
std::string encode_png_mask(const Mask& mask);
/// Whether `encode_png_mask` wrote these bytes.
bool is_own_png_mask(std::string_view bytes);

}  // namespace trainer::formats
