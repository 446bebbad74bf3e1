#pragma once

#include "data/batch.hpp"
#include "kernels/random.hpp"

namespace trainer::data {

/// Mixup and CutMix, as torchvision has them: one draw for a batch, which mixes each sample with the one
/// before it. With both, each takes half of the batches.
struct Mixing {
  double mixup_alpha = 0;
  double cutmix_alpha = 0;
  bool targets_are_classes = false;

  bool is_on() const { return mixup_alpha > 0 || cutmix_alpha > 0; }
  void apply(Batch& batch, kernels::RandomStream random) const;
};

}  // namespace trainer::data
