#pragma once

#include "model/resnet.hpp"

namespace trainer::model {

struct DeepLabOptions {
  int64_t num_classes = 0;
  std::string backbone_type;
  ResNetOptions backbone;
  std::optional<WeightsFile> backbone_weights;
  double dropout = 0;
};

/// Chen et al.'s DeepLabV3+, with plain convolutions in its decoder. `aspp` has torchvision's tensor names.
Layer deeplabv3plus(const DeepLabOptions& options);

}  // namespace trainer::model
