#pragma once

#include <vector>

#include "cpu/fast/regions.hpp"

/// Cuts a convolution of stacked images into bands of rows that fit the second-level cache.
namespace trainer::cpu {

/// A `Matrix` with its offsets written out, counted in floats from the start of its band.
struct Offsets {
  std::vector<int64_t> rows;
  std::vector<int64_t> columns;
};

/// The part of a region that lies in a band: pixels = patches x filters.
struct BandProduct {
  Offsets patches;
  Offsets filters;
  Offsets pixels;
};

struct Band {
  Range source;  ///< Elements of an image.
  Range result;
  std::vector<BandProduct> products;
};

/// What differs between a convolution's passes.
struct BandPlan {
  RunsOf runs_of;
  Images source;
  Images result;
  Index::Loop source_channels;  ///< Within the filters.
  Index::Loop result_channels;
  int64_t filter_lanes = 1;
};

/// How many of the source's elements two neighbouring bands share, at most.
int64_t band_overlap(const Geometry& conv, const Images& source);
/// How many of the result's rows fit a band. It may be none.
int64_t band_rows(const Geometry& conv, const Images& source, const Images& result);

/// The number of bands is a multiple of `unit`, if there are enough rows.
std::vector<Band> cut_into_bands(const Geometry& conv, const BandPlan& plan, int64_t unit);

}  // namespace trainer::cpu
