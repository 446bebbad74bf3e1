#pragma once

#include <algorithm>
#include <bit>

#include "cuda/launch.cuh"
#include "cuda/packs.cuh"

/// Kernels over rows of channels. Each thread stays in one column of packs (a strip), so its per-channel
/// values stay in registers, and neighbouring threads read neighbouring memory.
namespace trainer::cuda {

/// How many rows a thread loads at once, to hide the latency of memory.
inline constexpr unsigned rows_in_flight = 4;

struct Tiling {
  unsigned rows;
  unsigned columns;
  unsigned tile_columns;
  unsigned enough_blocks;

  Tiling(unsigned row_count, unsigned column_count, unsigned widest = warp_threads,
         unsigned blocks_per_sm = 4)
      : rows(row_count),
        columns(column_count),
        tile_columns(std::min({std::bit_ceil(columns), warp_threads, widest})),
        enough_blocks(blocks_per_sm * 132) {}  // An H100 has that many SMs.

  __host__ __device__ unsigned tile_rows() const { return block_threads / tile_columns; }

  dim3 grid() const {
    const unsigned across = blocks_for(columns, tile_columns);
    return {across,
            std::max(1U, std::min(blocks_for(rows, tile_rows() * rows_in_flight), enough_blocks / across))};
  }
};

/// One thread's rows.
class Strip {
 public:
  __device__ explicit Strip(const Tiling& tiling)
      : column(blockIdx.x * tiling.tile_columns + threadIdx.x % tiling.tile_columns),
        columns(tiling.columns),
        first_((blockIdx.y * tiling.tile_rows() + threadIdx.x / tiling.tile_columns) * columns + column),
        step_(gridDim.y * tiling.tile_rows() * columns),
        end_(tiling.rows * columns) {}

  /// Calls use(index, lanes of each source) for each of its packs.
  template <class Use, class... P>
  __device__ void walk(const Use& use, const Packs<P>&... sources) const {
    unsigned index = first_;
    // The loads are hoisted by hand. The compiler cannot move them past a store, since the op may run in
    // place.
    for (; index + uint64_t{rows_in_flight - 1} * step_ < end_; index += rows_in_flight * step_)
      use_all(use, index, fetch(sources, index)...);
    for (; index < end_; index += step_) use(index, sources[index]...);
  }

  const unsigned column;
  const unsigned columns;

 private:
  template <class P>
  __device__ std::array<P, rows_in_flight> fetch(const Packs<P>& source, unsigned index) const {
    std::array<P, rows_in_flight> packs;
    for (unsigned k = 0; k < rows_in_flight; ++k) packs[k] = source.fetch(index + k * step_);
    return packs;
  }

  template <class Use, class... Fetched>
  __device__ void use_all(const Use& use, unsigned index, const Fetched&... fetched) const {
#pragma unroll
    for (unsigned k = 0; k < rows_in_flight; ++k) use(index + k * step_, fetched[k].widen()...);
  }

  unsigned first_;
  unsigned step_;
  unsigned end_;
};

template <class Body>
__global__ void __launch_bounds__(block_threads, 2) run_strips(const Tiling tiling, const Body body) {
  const Strip strip(tiling);
  if (strip.column < strip.columns) body(strip);
}

/// Calls body(strip) with one thread for each strip of a tensor shaped like `like`.
template <class P, class Body>
void for_each_strip(LoweringContext& context, const Operand& like, const Body& body) {
  const Tiling tiling(like.rows(), like.columns() / P::width);
  context.add([=](const Stream& stream) { launch(stream, run_strips<Body>, tiling.grid(), tiling, body); });
}

template <size_t count, class P>
using Sums = std::array<Lanes<P::width>, count>;

/// The sums of each block of a column of tiles, and how many of those blocks have written theirs.
template <size_t count>
struct BlockSums {
  double* sums;
  unsigned* arrivals;
  unsigned channels;

  __device__ size_t index(unsigned block, unsigned sum, unsigned channel) const {
    return (size_t{block} * count + sum) * channels + channel;
  }

  /// True in the block that calls it last, which then sees what all have written. The count returns to 0.
  __device__ bool is_last_to_arrive() const {
    __shared__ bool is_last;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) is_last = atomicInc(&arrivals[blockIdx.x], gridDim.y - 1) == gridDim.y - 1;
    __syncthreads();
    __threadfence();
    return is_last;
  }

  /// Adds the blocks in a fixed order, so it does not matter which block does this.
  template <class Finish>
  __device__ void add_up(unsigned tile_channels, const Finish& finish) const {
    __shared__ double parts[count][block_threads];
    const unsigned channel = blockIdx.x * tile_channels + threadIdx.x % tile_channels;
    const volatile double* from_other_blocks = sums;
    std::array<double, count> totals{};
#pragma unroll 8
    for (unsigned block = threadIdx.x / tile_channels; block < gridDim.y;
         block += block_threads / tile_channels) {
      for (unsigned k = 0; k < count; ++k)
        totals[k] += channel < channels ? from_other_blocks[index(block, k, channel)] : 0;
    }
    for (unsigned k = 0; k < count; ++k) parts[k][threadIdx.x] = totals[k];
    __syncthreads();
    if (threadIdx.x >= tile_channels || channel >= channels) return;
    for (unsigned thread = threadIdx.x + tile_channels; thread < block_threads; thread += tile_channels) {
      for (unsigned k = 0; k < count; ++k) totals[k] += parts[k][thread];
    }
    finish(channel, totals);
  }
};

template <size_t count, class P, class Body, class Finish>
__global__ void __launch_bounds__(block_threads, 2)
    sum_in_blocks(const Tiling tiling, const BlockSums<count> blocks, const Body body, const Finish finish) {
  constexpr unsigned slots = count * P::width;
  __shared__ float cells[slots][block_threads + 1];  // The + 1 avoids bank conflicts.
  const Strip strip(tiling);
  Sums<count, P> sums{};
  if (strip.column < strip.columns) body(strip, sums);
  for (unsigned slot = 0; slot < slots; ++slot)
    cells[slot][threadIdx.x] = sums[slot / P::width][slot % P::width];
  __syncthreads();

  for (unsigned item = threadIdx.x; item < slots * tiling.tile_columns; item += block_threads) {
    const unsigned slot = item / tiling.tile_columns;
    const unsigned column = blockIdx.x * tiling.tile_columns + item % tiling.tile_columns;
    double total = 0;
    for (unsigned thread = item % tiling.tile_columns; thread < block_threads; thread += tiling.tile_columns)
      total += cells[slot][thread];
    if (column < tiling.columns)
      blocks.sums[blocks.index(blockIdx.y, slot / P::width, column * P::width + slot % P::width)] = total;
  }
  if (blocks.is_last_to_arrive()) blocks.add_up(tiling.tile_columns * P::width, finish);
}

/// Adds up `count` sums for each channel, in one launch: in f32 within a strip, and in f64 over strips.
/// body(strip, sums) adds a strip's terms, and finish(channel, totals) takes the results.
template <size_t count, class P, class Body, class Finish>
void sum_strips(LoweringContext& context, const Operand& like, const Body& body, const Finish& finish) {
  // One block finishes a column of tiles while the others idle, so tiles are narrow and blocks are few.
  constexpr unsigned tile_channels = 64;
  const Tiling tiling(like.rows(), like.columns() / P::width, tile_channels / P::width, 2);
  const dim3 grid = tiling.grid();
  const BlockSums<count> blocks{context.scratch<double>(count * like.columns() * grid.y),
                                context.counters(grid.x), like.columns()};
  context.add([=](const Stream& stream) {
    launch(stream, sum_in_blocks<count, P, Body, Finish>, grid, tiling, blocks, body, finish);
  });
}

template <class P>
struct AddValues {
  Packs<P> values;

  __device__ void operator()(const Strip& strip, Sums<1, P>& sums) const {
    strip.walk([&](unsigned /*index*/,
                   const Lanes<P::width>& lanes) { sums[0] = each_lane(std::plus<>(), sums[0], lanes); },
               values);
  }
};

struct StoreTotal {
  float* to;

  __device__ void operator()(unsigned channel, const std::array<double, 1>& totals) const {
    to[channel] = static_cast<float>(totals[0]);
  }
};

/// Sums `count` floats, and passes the result to finish(0, totals).
template <class Finish>
void sum_floats(LoweringContext& context, float* values, unsigned count, const Finish& finish) {
  using P = Pack<float, 1>;
  sum_strips<1, P>(context, {nullptr, {{count, 1}}}, AddValues<P>{Packs<P>(values)}, finish);
}

}  // namespace trainer::cuda
