#pragma once

#include <array>

#include "cuda/launch.cuh"

/// Products of 32 x 32 tiles, which a whole block computes through shared memory. Eight neighbouring threads
/// share a row of the result, and each holds every eighth of its columns. Every thread of the block must make
/// each call.
namespace trainer::cuda {

inline constexpr unsigned tile_side = 32;
inline constexpr unsigned threads_in_row = block_threads / tile_side;
inline constexpr unsigned columns_of_thread = tile_side / threads_in_row;

/// A thread's part of a tile.
using Fragment = std::array<float, columns_of_thread>;

__device__ inline unsigned fragment_row() { return threadIdx.x / threads_in_row; }
__device__ inline unsigned fragment_column(unsigned k) {
  return threadIdx.x % threads_in_row + k * threads_in_row;
}

template <class Combine>
__device__ float across_row(const Fragment& fragment, Combine combine) {
  constexpr unsigned all_lanes = 0xFFFFFFFF;
  float value = fragment[0];
  for (unsigned k = 1; k < columns_of_thread; ++k) value = combine(value, fragment[k]);
  for (int distance = threads_in_row / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(all_lanes, value, distance));
  return value;
}

/// Up to 32 rows of one head. What lies outside it reads as zero.
template <class Element>
struct HeadRows {
  Element* data;
  unsigned count;
  unsigned width;
  unsigned stride;

  __device__ Fragment read(unsigned slice) const {
    Fragment fragment{};
    for (unsigned k = 0; k < columns_of_thread; ++k) {
      const unsigned column = slice * tile_side + fragment_column(k);
      if (fragment_row() < count && column < width)
        fragment[k] = static_cast<float>(data[fragment_row() * stride + column]);
    }
    return fragment;
  }

  __device__ void write(unsigned slice, const Fragment& fragment, float factor) const {
    for (unsigned k = 0; k < columns_of_thread; ++k) {
      const unsigned column = slice * tile_side + fragment_column(k);
      if (fragment_row() < count && column < width)
        data[fragment_row() * stride + column] = static_cast<Element>(fragment[k] * factor);
    }
  }
};

/// Adds a x b to `sums`, or with `transposes_b` a x b'.
template <bool transposes_b>
__device__ void multiply_tiles(const Fragment& a, const Fragment& b, Fragment& sums) {
  // The spare column puts the elements of a column in different banks.
  __shared__ float left[tile_side][tile_side + 1];
  __shared__ float right[tile_side][tile_side + 1];
  __syncthreads();
  for (unsigned k = 0; k < columns_of_thread; ++k) {
    left[fragment_row()][fragment_column(k)] = a[k];
    right[fragment_row()][fragment_column(k)] = b[k];
  }
  __syncthreads();
  for (unsigned i = 0; i < tile_side; ++i) {
    for (unsigned k = 0; k < columns_of_thread; ++k) {
      const float other = transposes_b ? right[fragment_column(k)][i] : right[i][fragment_column(k)];
      sums[k] = std::fma(left[fragment_row()][i], other, sums[k]);
    }
  }
}

/// The dot product of each row of a with each row of b.
template <class Element>
__device__ Fragment dot_rows(const HeadRows<Element>& a, const HeadRows<Element>& b) {
  Fragment sums{};
  for (unsigned slice = 0; slice * tile_side < a.width; ++slice)
    multiply_tiles<true>(a.read(slice), b.read(slice), sums);
  return sums;
}

/// 32 rows of a head of up to 32 x `slices` elements, in registers.
template <unsigned slices>
struct RowSums {
  std::array<Fragment, slices> sums{};

  template <class Element>
  __device__ void add_product(const Fragment& weights, const HeadRows<Element>& rows) {
#pragma unroll
    for (unsigned slice = 0; slice < slices; ++slice) {
      if (slice * tile_side < rows.width) multiply_tiles<false>(weights, rows.read(slice), sums[slice]);
    }
  }

  __device__ void scale(float factor) {
    for (Fragment& fragment : sums) {
      for (float& sum : fragment) sum *= factor;
    }
  }

  template <class Element>
  __device__ void write(const HeadRows<Element>& rows, float factor = 1) const {
#pragma unroll
    for (unsigned slice = 0; slice < slices; ++slice) rows.write(slice, sums[slice], factor);
  }
};

}  // namespace trainer::cuda
