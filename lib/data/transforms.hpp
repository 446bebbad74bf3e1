#pragma once

#include <functional>
#include <vector>

#include "base/tensor.hpp"
#include "config/reader.hpp"
#include "kernels/random.hpp"

namespace trainer::data {

/// Values with channels first.
struct Planes {
  Shape shape;
  std::vector<float> values;
};

struct Sample {
  Planes input;
  Planes target;
  float target_padding = 0;  ///< What fills a mask where its image is padded.
};

/// Without `random`, a random transform makes its neutral choice: no flip, the central crop.
using Transform = std::function<void(Sample& sample, kernels::RandomStream* random)>;

Transform parse_transform(const config::Section& keys);

}  // namespace trainer::data
