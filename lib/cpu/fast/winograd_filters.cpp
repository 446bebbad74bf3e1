#include "cpu/fast/spectra.hpp"
#include "cpu/fast/winograd.hpp"
#include "cpu/tasks.hpp"

namespace trainer::cpu {
namespace {

/// Enough to pay for reading and writing all the sums.
constexpr int64_t tiles_per_block = 64;

/// For each frequency, the filters' gradient is (tiles of dy) transposed, times (patches of x).
class FilterGradient {
 public:
  FilterGradient(const Geometry& conv, Site& site)
      : dy_{Tiling(conv.y, conv.window.dilation), site.in[0], {}},
        x_{dy_.tiling, site.in[1], conv.window.padding},
        result_(site.out[0]),
        output_offsets_(Index(outputs() + simd::rows_ahead, 1).list()),
        by_tiles_(tiles() >= 2 * inputs()),
        // By tiles, each thread has sums of its own, which should not outgrow the images.
        parts_(part_count(by_tiles_ ? tiles() / inputs() : ceil_div(inputs(), kernels_->panel_width),
                          spectrum_size * tiles() * outputs())),
        block_tiles_(by_tiles_ ? tiles_per_block : tiles()),
        block_inputs_(by_tiles_ ? inputs() : channels_per_block(inputs())),
        input_blocks_(in_blocks(inputs(), kernels_->panel_width, block_inputs_, parts_)),
        gradients_(site, block_tiles_, outputs(), by_tiles_ ? parts_ : 1),
        patches_(site, block_tiles_, block_inputs_, parts_),
        sums_(site, outputs(), block_inputs_, parts_) {}

  void operator()() const { by_tiles_ ? run_by_tiles() : run_by_channels(); }

 private:
  int64_t tiles() const { return dy_.tiling.count(); }
  int64_t inputs() const { return x_.images.channels; }
  int64_t outputs() const { return dy_.images.channels; }

  void run_by_tiles() const {
    on_each_thread(parts_, [this](int part) {
      const Range share = share_of(tiles(), part, parts_);
      for_each_block(share, block_tiles_, [&](Range block) {
        dy_.read<tile_size>(kernels_->winograd.output_gradient, block, {0, outputs()}, gradients_, part, 0);
        multiply(block, {0, inputs()}, part, part, block.first > share.first);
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
      const Range share = share_of(tiles(), part, parts_);
      dy_.read<tile_size>(kernels_->winograd.output_gradient, share, {0, outputs()}, gradients_, 0,
                          share.first);
    });
    input_blocks_.run([this](int part, Range columns) {
      multiply({0, tiles()}, columns, part, 0, false);
      for (int64_t output = 0; output < outputs(); ++output) write(output, columns, part);
    });
  }

  void multiply(Range tiles, Range columns, int part, int gradients_owner, bool accumulates) const {
    x_.read<patch_size>(kernels_->winograd.input, tiles, columns, patches_, part, 0);
    for (int frequency = 0; frequency < spectrum_size; ++frequency) {
      kernels_->multiply(
          {outputs(), tiles.count, columns.count},
          {gradients_.matrix(gradients_owner, frequency), output_offsets_.data(), gradients_.row_offsets()},
          patches_.as_panels(part, frequency),
          {sums_.matrix(part, frequency), sums_.row_offsets(), accumulates});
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
    float* const filter = result_.as() + output * filter_taps * inputs() + columns.first;
    kernels_->winograd.filter_gradient(sums_.spectrum(owner, output).data(),
                                       spread<filter_taps>(filter, inputs()).data(), columns.count, nullptr);
  }

  const simd::Kernels* kernels_ = simd::kernels();
  TileReader dy_;
  TileReader x_;
  Operand result_;
  std::vector<int64_t> output_offsets_;
  bool by_tiles_;  ///< Threads share the tiles, or else the input channels.
  int parts_;
  int64_t block_tiles_;
  int64_t block_inputs_;
  Tasks<Range> input_blocks_;
  Spectra gradients_;
  Spectra patches_;
  Spectra sums_;
};

}  // namespace

Kernel winograd_filter_gradient(const Geometry& conv, Site& site) { return FilterGradient(conv, site); }

}  // namespace trainer::cpu
