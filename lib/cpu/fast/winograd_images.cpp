#include "cpu/fast/matrix.hpp"
#include "cpu/fast/spectra.hpp"
#include "cpu/fast/winograd.hpp"
#include "cpu/tasks.hpp"

namespace trainer::cpu {
namespace {

/// Enough tiles to amortise reading all the filters, and few enough to stay in the cache.
constexpr int64_t tiles_per_block = 24;

/// Cross-correlates a batch of images. This is the forward pass or, with flipped filters, the input gradient.
class Correlation {
 public:
  /// `filters` has a row for each tap and source channel, and a column for each channel of the result.
  Correlation(LoweringContext& context, const graph::Window& window, const graph::Extent& padding,
              const Matrix& filters)
      : result_(context.out[0]),
        images_(result_.type),
        source_{Tiling(images_, window), context.in[0], padding},
        weights_(context.in[1]),
        bias_(context.optional_input(2)),
        filters_(filters),
        filter_rows_(filters.rows.list()),
        depth_offsets_(Index(depth(), 1).list()),
        by_tiles_(tiles() > 2 * outputs()),
        parts_(part_count(by_tiles_ ? tiles() : ChannelBlocks::most_threads(tiles(), outputs()),
                          spectrum_size * depth() * (by_tiles_ ? 1 : ChannelBlocks::least_rows))),
        tile_blocks_(in_blocks(tiles(), 1, tiles_per_block, parts_)),
        channel_blocks_(ChannelBlocks::partition(tiles(), outputs(), parts_)),
        panel_blocks_(in_blocks(outputs(), width_, width_, parts_)),
        patches_(context, block_rows(), depth(), by_tiles_ ? parts_ : 1),
        panels_(context, 1, depth() * round_up(block_columns(), width_), by_tiles_ ? 1 : parts_),
        sums_(context, block_rows(), block_columns(), parts_),
        own_size_(round_up(std::max(std::ssize(filter_rows_) * width_, outputs()), 64)),
        own_(context.scratch(parts_ * own_size_ * sizeof(float))) {}

  void operator()() const { by_tiles_ ? run_by_tiles() : run_by_channels(); }

 private:
  int64_t tiles() const { return source_.tiling.count(); }
  int64_t outputs() const { return images_.channels; }
  int64_t block_rows() const { return by_tiles_ ? tiles_per_block : tiles(); }
  int64_t block_columns() const { return by_tiles_ ? outputs() : ChannelBlocks::most_columns; }
  int64_t depth() const { return source_.images.channels; }

  void run_by_tiles() const {
    panel_blocks_.run([this](int part, Range columns) { transform_filters(columns, part, 0, 0); });
    tile_blocks_.run([this](int part, Range block) {
      source_.read(block, {0, depth()}, patches_, part, 0);
      finish(block, {0, outputs()}, part);
    });
  }

  void run_by_channels() const {
    tile_blocks_.run([this](int /*part*/, Range block) {
      source_.read(block, {0, depth()}, patches_, 0, block.first);
    });
    channel_blocks_.run([this](int part, const ChannelBlocks::Block& block) {
      transform_filters(block.columns, part, part, block.columns.first);
      finish(block.rows, block.columns, part);
    });
  }

  /// Transforms the filters' columns `all` into the panels of `owner`, which start at column `first_column`.
  void transform_filters(Range all, int part, int owner, int64_t first_column) const {
    const int64_t stride = filters_.columns.stride();
    const int64_t size = depth() * width_;
    float* const packed = own_.as() + part * own_size_;
    for_each_block(all, width_, [&](Range columns) {
      kernels_->pack(weights_.as() + filters_.origin + columns.first * stride, filter_rows_.data(),
                     std::ssize(filter_rows_), stride, columns.count, {packed, width_, 0});
      source_.tiling.transforms().filter(
          spread(packed, size, std::ssize(filter_rows_) / depth()).data(),
          panels_.spectrum(owner, 0, (columns.first - first_column) * depth()).data(), size, nullptr);
    });
  }

  void finish(Range tiles, Range columns, int part) const {
    const int64_t* const rows = patches_.row_offsets() + (by_tiles_ ? 0 : tiles.first);
    for (int frequency = 0; frequency < spectrum_size; ++frequency) {
      kernels_->multiply({tiles.count, depth(), columns.count},
                         {{patches_.matrix(by_tiles_ ? part : 0, frequency), rows, depth_offsets_.data()}},
                         {panels_.matrix(by_tiles_ ? 0 : part, frequency), width_, depth() * width_},
                         {sums_.matrix(part, frequency), sums_.row_offsets()});
    }
    float* const result = result_.as() + columns.first;
    float* const discarded = own_.as() + part * own_size_;
    const float* const bias = bias_ ? bias_->as() + columns.first : nullptr;
    for (int64_t i = 0; i < tiles.count; ++i) {
      source_.tiling.transforms().output(
          sums_.spectrum(part, i).data(),
          source_.tiling.tile(tiles.first + i, images_, result, discarded).data(), columns.count, bias);
    }
  }

  const simd::Kernels* kernels_ = simd::kernels();
  int64_t width_ = kernels_->panel_width;
  Operand result_;
  Images images_;
  TileReader source_;
  Operand weights_;
  std::optional<Operand> bias_;
  Matrix filters_;
  std::vector<int64_t> filter_rows_;
  std::vector<int64_t> depth_offsets_;
  bool by_tiles_;  ///< Whether the threads split the tiles rather than the channels of the result.

  int parts_;
  Tasks<Range> tile_blocks_;
  Tasks<ChannelBlocks::Block> channel_blocks_;
  Tasks<Range> panel_blocks_;
  Spectra patches_;
  Spectra panels_;
  Spectra sums_;
  int64_t own_size_;
  Operand own_;  ///< Per-thread scratch: first a panel of filters, later a sink for pixels outside the image.
};

}  // namespace

Kernel winograd_forward(const Geometry& conv, LoweringContext& context) {
  const int64_t filter_size = conv.taps() * conv.x.channels;
  return Correlation(context, conv.window, conv.window.padding,
                     {0, {filter_size, 1}, {conv.y.channels, filter_size}});
}

Kernel winograd_input_gradient(const Geometry& conv, LoweringContext& context) {
  const graph::Window& window = conv.window;
  const int64_t inputs = conv.x.channels;
  const Matrix flipped{(conv.taps() - 1) * inputs,
                       {{conv.taps(), -inputs}, {conv.y.channels, conv.taps() * inputs}},
                       {inputs, 1}};
  return Correlation(context, window,
                     {window.reach(0) - 1 - window.padding[0], window.reach(1) - 1 - window.padding[1]},
                     flipped);
}

}  // namespace trainer::cpu
