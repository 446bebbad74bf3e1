#include "cpu/fast/spectra.hpp"
#include "cpu/fast/winograd.hpp"
#include "cpu/tasks.hpp"

namespace trainer::cpu {
namespace {

/// Enough tiles to amortise reading and writing all the sums.
constexpr int64_t tiles_per_filter_block = 64;

/// For each frequency, the filters' gradient is (tiles of dy) transposed, times (patches of x).
class FilterGradient {
 public:
  FilterGradient(const Geometry& conv, LoweringContext& context)
      : dy_{Tiling(conv.y, conv.window), context.in[0]},
        x_{dy_.tiling, context.in[1], conv.window.padding},
        result_(context.out[0]),
        taps_(conv.taps()),
        output_offsets_(Index(outputs() + simd::rows_ahead, 1).list()),
        // Splitting by tiles gives each thread its own sums, which together should not be larger than the
        // images.
        by_tiles_(tiles() / inputs() >=
                  std::clamp<int64_t>(threads_by_channels(), 2, std::max(2, thread_count()))),
        parts_(part_count(by_tiles_ ? tiles() / inputs() : threads_by_channels(),
                          spectrum_size * tiles() * ChannelBlocks::least_rows)),
        channel_blocks_(ChannelBlocks::partition(outputs(), inputs(), parts_)),
        gradients_(context, block_tiles(), outputs(), by_tiles_ ? parts_ : 1),
        patches_(context, block_tiles(), block_inputs(), parts_),
        sums_(context, outputs(), block_inputs(), parts_) {}

  void operator()() const { by_tiles_ ? run_by_tiles() : run_by_channels(); }

 private:
  int64_t tiles() const { return dy_.tiling.count(); }
  int64_t threads_by_channels() const { return ChannelBlocks::most_threads(outputs(), inputs()); }
  int64_t block_tiles() const { return by_tiles_ ? tiles_per_filter_block : tiles(); }
  int64_t block_inputs() const { return by_tiles_ ? inputs() : ChannelBlocks::most_columns; }
  int64_t inputs() const { return x_.images.channels; }
  int64_t outputs() const { return dy_.images.channels; }

  void run_by_tiles() const {
    on_each_thread(parts_, [this](int part) {
      const Range assigned = nth_part(tiles(), part, parts_);
      for_each_block(assigned, tiles_per_filter_block, [&](Range block) {
        dy_.read(block, {0, outputs()}, gradients_, part, 0);
        multiply(block, {{0, outputs()}, {0, inputs()}}, part, block.first > assigned.first);
      });
    });
    for_each_part(outputs(), parts_, [this](int /*part*/, int64_t begin, int64_t end) {
      for (int64_t output = begin; output < end; ++output) {
        for (int other = 1; other < parts_; ++other) add_to_first(other, output);
        write(output, {0, inputs()}, 0);
      }
    });
  }

  void run_by_channels() const {
    on_each_thread(parts_, [this](int part) {
      const Range assigned = nth_part(tiles(), part, parts_);
      dy_.read(assigned, {0, outputs()}, gradients_, 0, assigned.first);
    });
    // A 5x5 filter's transform magnifies the rounding of the sums more, so they are made in shorter pieces.
    const int64_t piece = taps_ > 9 ? tiles_per_filter_block : tiles();
    channel_blocks_.run([this, piece](int part, const ChannelBlocks::Block& block) {
      for_each_block({0, tiles()}, piece, [&](Range some) { multiply(some, block, part, some.first > 0); });
      for (int64_t output = block.rows.first; output < block.rows.end(); ++output)
        write(output, block.columns, part);
    });
  }

  void multiply(Range tiles, const ChannelBlocks::Block& block, int part, bool accumulates) const {
    const auto [rows, columns] = block;
    x_.read(tiles, columns, patches_, part, 0);
    for (int frequency = 0; frequency < spectrum_size; ++frequency) {
      kernels_->multiply({rows.count, tiles.count, columns.count},
                         {{gradients_.matrix(by_tiles_ ? part : 0, frequency), &output_offsets_[rows.first],
                           gradients_.row_offsets() + (by_tiles_ ? 0 : tiles.first)}},
                         patches_.as_panels(part, frequency),
                         {sums_.matrix(part, frequency), sums_.row_offsets() + rows.first, accumulates});
    }
  }

  void add_to_first(int owner, int64_t output) const {
    const auto totals = sums_.spectrum(0, output);
    const auto terms = sums_.spectrum(owner, output);
    for (int frequency = 0; frequency < spectrum_size; ++frequency)
      for_each_lane(inputs(),
                    [to = totals[frequency], from = terms[frequency]](int64_t i) { to[i] += from[i]; });
  }

  void write(int64_t output, Range columns, int owner) const {
    float* const filter = result_.as() + output * taps_ * inputs() + columns.first;
    dy_.tiling.transforms().filter_gradient(sums_.spectrum(owner, output).data(),
                                            spread(filter, inputs(), taps_).data(), columns.count, nullptr);
  }

  const simd::Kernels* kernels_ = simd::kernels();
  TileReader dy_;
  TileReader x_;
  Operand result_;
  int64_t taps_;
  std::vector<int64_t> output_offsets_;
  bool by_tiles_;  ///< Whether the threads split the tiles rather than the input channels.
  int parts_;
  Tasks<ChannelBlocks::Block> channel_blocks_;
  Spectra gradients_;
  Spectra patches_;
  Spectra sums_;
};

}  // namespace

Kernel winograd_filter_gradient(const Geometry& conv, LoweringContext& context) {
  return FilterGradient(conv, context);
}

}  // namespace trainer::cpu
