#pragma once

#include <array>

#include "model/trace.hpp"

namespace trainer::model {

struct ResNetOptions {
  std::array<int, 4> blocks{};
  bool bottleneck = false;
  int64_t num_classes = 0;  ///< 0 leaves the pooled features.
  bool cifar_stem = false;
};

/// torchvision's network, with its tensor names.
Layer resnet(std::string type, const ResNetOptions& options);

}  // namespace trainer::model
