#include <png.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "formats/images/png_metadata.hpp"

namespace trainer::formats {
namespace {

constexpr std::string_view own_mark{"Software\0trainer", 16};

[[noreturn]] void throw_png_error(png_structp /*png*/, png_const_charp message) { throw InputError(message); }
void ignore_warning(png_structp /*png*/, png_const_charp /*message*/) {}

class PngDecoder {
 public:
  explicit PngDecoder(std::string_view bytes) : rest_(bytes) {}
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png, &info, nullptr); }

  void read_header() {
    png_set_read_fn(png, &rest_, read_bytes);
    // Skip these chunks: they are not needed, and some could decompress to gigabytes.
    constexpr std::string_view unwanted{"tEXt\0zTXt\0iTXt\0iCCP\0sPLT\0eXIf\0", 30};
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER,
                                reinterpret_cast<png_const_bytep>(unwanted.data()), unwanted.size() / 5);
    png_read_info(png, info);
  }

  /// Each byte of a pixel becomes one channel.
  Pixels read_pixels() {
    png_set_interlace_handling(png);
    png_read_update_info(png, info);
    const int64_t width = png_get_image_width(png, info);
    Pixels pixels(png_get_image_height(png, info), width,
                  static_cast<int64_t>(png_get_rowbytes(png, info)) / width);
    std::vector<png_bytep> rows(pixels.height);
    for (int64_t y = 0; y < pixels.height; ++y) rows[y] = pixels.at(y);
    png_read_image(png, rows.data());
    return pixels;
  }

  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_png_error, ignore_warning);
  png_infop info = png_create_info_struct(png);

 private:
  static void read_bytes(png_structp from, png_bytep to, size_t count) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(from));
    if (count > rest.size()) refuse("it is cut short");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(to), count));
  }

  std::string_view rest_;
};

struct PngEncoder {
  PngEncoder() {
    const auto append = [](png_structp to, png_bytep data, size_t count) {
      static_cast<std::string*>(png_get_io_ptr(to))->append(reinterpret_cast<const char*>(data), count);
    };
    png_set_write_fn(png, &bytes, append, [](png_structp /*png*/) {});
  }
  PngEncoder(const PngEncoder&) = delete;
  PngEncoder& operator=(const PngEncoder&) = delete;
  ~PngEncoder() { png_destroy_write_struct(&png, &info); }

  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_png_error, ignore_warning);
  png_infop info = png_create_info_struct(png);
  std::string bytes;
};

/// Pascal VOC's palette: the bits of an index go to red, green and blue in turn, filling each from its
/// highest bit.
std::array<png_color, 256> voc_palette() {
  std::array<png_color, 256> palette{};
  for (size_t index = 0; index < palette.size(); ++index) {
    std::array<png_byte, 3> rgb{};
    for (size_t bit = 0; bit < 8; ++bit) rgb[bit % 3] |= (index >> bit & 1) << (7 - bit / 3);
    palette[index] = {rgb[0], rgb[1], rgb[2]};
  }
  return palette;
}

bool is_png(std::string_view bytes) { return bytes.starts_with("\x89PNG\r\n\x1A\n"); }

ImageHeader read_png_header(std::string_view bytes, DataVersion version) {
  constexpr double best_deflate_ratio = 1032;
  ImageHeader header;
  read_png_metadata(bytes, version, header);
  PngDecoder decoder(bytes);
  decoder.read_header();
  header.height = png_get_image_height(decoder.png, decoder.info);
  header.width = png_get_image_width(decoder.png, decoder.info);
  header.least_bytes =
      static_cast<double>(header.height * png_get_rowbytes(decoder.png, decoder.info)) / best_deflate_ratio;
  return header;
}

/// PNG stores 16-bit samples big-endian.
DeepPixels join_byte_pairs(const Pixels& bytes, float white) {
  DeepPixels pixels(bytes.height, bytes.width, bytes.channels / 2);
  for (size_t i = 0; i < pixels.values.size(); ++i)
    pixels.values[i] = static_cast<float>(bytes.values[2 * i] << 8 | bytes.values[2 * i + 1]) / white;
  return pixels;
}

AnyPixels decode_png(std::string_view bytes, const Box& box, DataVersion version) {
  PngDecoder decoder(bytes);
  decoder.read_header();
  for (const auto step : {png_set_expand, png_set_strip_alpha, png_set_gray_to_rgb}) step(decoder.png);
  if (version == DataVersion::v1) png_set_strip_16(decoder.png);
  Pixels part = cropped(decoder.read_pixels(), box);
  if (part.channels == 3) return part;
  return join_byte_pairs(part, UINT16_MAX);
}

Mask decode_png_mask(std::string_view bytes) {
  PngDecoder decoder(bytes);
  decoder.read_header();
  png_set_packing(decoder.png);
  png_set_strip_alpha(decoder.png);
  const bool is_deep = png_get_bit_depth(decoder.png, decoder.info) == 16;
  const Pixels pixels = decoder.read_pixels();
  return is_deep ? grey_levels(join_byte_pairs(pixels, 1)) : grey_levels(pixels);
}

}  // namespace

const Codec png_codec{is_png, read_png_header, decode_png, decode_png_mask};

std::string encode_png(const Pixels& pixels) {
  PngEncoder encoder;
  png_set_IHDR(encoder.png, encoder.info, pixels.width, pixels.height, 8,
               pixels.channels == 1 ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(encoder.png, encoder.info);
  for (int64_t y = 0; y < pixels.height; ++y) png_write_row(encoder.png, pixels.at(y));
  png_write_end(encoder.png, nullptr);
  return encoder.bytes;
}

std::array<uint8_t, 3> colour_of_class(uint8_t index) {
  static const auto palette = voc_palette();
  return {palette[index].red, palette[index].green, palette[index].blue};
}

std::string encode_png_mask(const Mask& mask) {
  const bool is_deep = *std::max_element(mask.values.begin(), mask.values.end()) > UINT8_MAX;
  PngEncoder encoder;
  png_set_IHDR(encoder.png, encoder.info, mask.width, mask.height, is_deep ? 16 : 8,
               is_deep ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_PALETTE, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  const auto palette = voc_palette();
  if (!is_deep) png_set_PLTE(encoder.png, encoder.info, palette.data(), palette.size());
  png_write_info(encoder.png, encoder.info);
  png_write_chunk(encoder.png, reinterpret_cast<png_const_bytep>("tEXt"),
                  reinterpret_cast<png_const_bytep>(own_mark.data()), own_mark.size());
  std::vector<png_byte> row;
  for (int64_t y = 0; y < mask.height; ++y) {
    row.clear();
    for (int64_t x = 0; x < mask.width; ++x) {
      if (is_deep) row.push_back(*mask.at(y, x) >> 8);
      row.push_back(*mask.at(y, x) & UINT8_MAX);
    }
    png_write_row(encoder.png, row.data());
  }
  png_write_end(encoder.png, nullptr);
  return encoder.bytes;
}

bool is_own_png_mask(std::string_view bytes) {
  return is_png(bytes) && bytes.find(own_mark) != std::string_view::npos;
}

}  // namespace trainer::formats
