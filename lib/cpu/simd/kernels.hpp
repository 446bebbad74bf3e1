#pragma once

#include <cstdint>

/// The innermost loops of the fast paths, written with Highway. They run on the calling thread, and know
/// nothing of ops. They may read, but never write, up to a vector past the end of a row.
namespace trainer::cpu::simd {

/// `multiply` computes this many rows at a time.
inline constexpr int64_t tile_rows = 6;
/// `multiply` prefetches, so its first factor must list this many extra row offsets. They need not be valid
/// rows.
inline constexpr int64_t rows_ahead = 18;

/// A matrix whose element (i, j) is data[rows[i] + columns[j]].
template <class Float>
struct Listed {
  Float* data;
  const int64_t* rows;
  const int64_t* columns;

  Float* at(int64_t i, int64_t j) const { return data + rows[i] + columns[j]; }
};
using Gathered = Listed<const float>;

/// The first factor of a product. While a tile's rows are multiplied, the same rows of `upcoming` are
/// prefetched, at every fourth column.
struct FirstFactor : Gathered {
  Gathered upcoming{data, rows + rows_ahead - tile_rows, columns};
};

/// A matrix cut into panels of `Kernels::panel_width` columns, each with contiguous rows.
struct Panels {
  float* data;
  int64_t row_stride;
  int64_t panel_stride;
};

/// The result of a product, whose row i starts at data[rows[i]] and is contiguous.
struct Result {
  float* data;
  const int64_t* rows;
  bool accumulates = false;
  const float* bias = nullptr;  ///< Added to every row.
};

struct Sizes {
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

/// Pixels whose windows have the same taps. Result pixel i reads windows(i, k) for the tap with number
/// tap_numbers[k]. `sizes` counts the pixels, the taps and the channels.
struct Pooling {
  Sizes sizes;
  Gathered windows;
  const int32_t* tap_numbers;
  Result result;
};

/// Maps a square of pixels to another, for `count` channels. Both lists are row-major.
using Transform = void (*)(const float* const* from, float* const* to, int64_t count, const float* bias);

/// Winograd's F(4x4, 3x3) or F(2x2, 5x5), in which a tile's convolution is the product of two 6x6 spectra.
struct WinogradTransforms {
  Transform input;            ///< A 6x6 patch to a spectrum.
  Transform filter;           ///< To a spectrum.
  Transform output;           ///< A spectrum to a tile; only this one adds the bias, if there is one.
  Transform output_gradient;  ///< A tile to a spectrum.
  Transform filter_gradient;  ///< From a spectrum.
};

/// c = a x b, where the elements of a and c are vectors.
struct StackProduct {
  Sizes sizes;
  Gathered a;
  Gathered b;
  Listed<float> c;
  const float* bias = nullptr;
};

/// Kernels for the batch-vectorised path. A stack interleaves images, like torch.stack along a new last axis,
/// so that each lane of a vector belongs to one image. Unused lanes are zero.
struct StackKernels {
  /// These convert `count` elements of each image to and from a stack. The stack needs room for `count`
  /// rounded up to a multiple of the lanes.
  void (*stack)(const float* from, int64_t image_stride, int64_t images, int64_t count, float* to);
  void (*unstack)(const float* from, int64_t image_stride, int64_t images, int64_t count, float* to);
  /// The elements of b are scalars.
  void (*multiply)(const StackProduct& product);
  /// The elements of b are vectors too, and the product is added to c.
  void (*accumulate)(const StackProduct& product);
};

struct Kernels {
  int64_t lanes;
  int64_t panel_width;
  void (*multiply)(const Sizes& sizes, const FirstFactor& a, const Panels& b, const Result& c);
  /// A product for each column on its own: c(i, j) sums a.data[a.rows[i] + a.columns[k] + j] times
  /// b[b_rows[k] + j] over k.
  void (*multiply_by_column)(const Sizes& sizes, const Gathered& a, const float* b, const int64_t* b_rows,
                             const Result& c);
  /// Copies the matrix whose element (i, j) is from[rows[i] + j * column_stride] into panels. A panel's
  /// unused columns are left undefined.
  void (*pack)(const float* from, const int64_t* rows, int64_t row_count, int64_t column_stride,
               int64_t columns, const Panels& to);
  /// Copies contiguous rows into panels of `tile_rows` columns, which become the rows of a first factor. It
  /// writes up to a vector past each panel.
  void (*pack_strip)(const float* from, const int64_t* rows, int64_t row_count, int64_t columns, float* to,
                     int64_t panel_stride);
  /// `taps` is laid out like the pooled image, which is `result` in max_pool and `windows` in its gradient.
  void (*max_pool)(const Pooling& pooling, int32_t* taps);
  void (*max_pool_gradient)(const Pooling& pooling, const int32_t* taps);
  /// For windows that cover each pixel once. It takes the forward pass's Pooling, and writes to `dx` at the
  /// offsets of its windows.
  void (*max_unpool)(const Pooling& pooling, const int32_t* taps, float* dx);
  WinogradTransforms winograd_3x3;
  WinogradTransforms winograd_5x5;
  StackKernels stacks;
};

/// The kernels for the instruction set in use; null for the baseline.
const Kernels* kernels();
/// The best kernels for rows of `columns` floats. Rows that fit in an AVX2 vector are faster with AVX2 than
/// with AVX-512.
const Kernels& kernels_for(int64_t columns);

}  // namespace trainer::cpu::simd
